// RUN: forsyde-opt %s --plan-fuse --plan-assign-buffers --plan-build-kernels \
// RUN:   | FileCheck %s

!s = !forsyde.signal<100xf32>
!n = !forsyde.signal<i32>
!b = !forsyde.signal<i8>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK: plan.kernel @[[SETTLE:later_1]] parallel reads [@stopping_active, @stopping_result] writes [@stopping_current]
// CHECK-SAME: {guard = @stopping_active, when_stale}
plan.program "m" on cpu {
  %x = plan.source @x : !s

  // The present field becomes the old one, and three buffers take turns.
  // CHECK: plan.repeat 5 {
  // CHECK-NEXT: plan.launch @next
  // CHECK-NEXT: plan.swap @wave_current, @wave_result
  // CHECK-NEXT: plan.swap @wave_current_1, @wave_result
  // CHECK-NEXT: }
  %a = plan.extract "a" %x : !s -> !s
  %b = plan.extract "b" %x : !s -> !s
  %wave:2 = plan.loop "wave" (%a, %b) feeds [0, 1] {count = 5}
      : (!s, !s) -> (!s, !s) {
  ^bb0(%round: !n, %now: !s, %old: !s):
    %next = plan.extract "next" %old : !s -> !s
    plan.yield %next, %now : !s, !s
  }

  // A loop that stops swaps too, and then fetches the results of stale ticks.
  // CHECK: plan.repeat 5 counter @stopping_iteration while @stopping_active {
  // CHECK: plan.swap @stopping_current, @stopping_result
  // CHECK-NEXT: plan.swap @stopping_active, @stopping_still_active
  // CHECK-NEXT: }
  // CHECK-NEXT: plan.launch @[[SETTLE]]
  %c = plan.extract "c" %wave#0 : !s -> !s
  %first = plan.guard "first" : () -> !b
  %stopping:2 = plan.loop "stopping" (%c, %first) feeds [0, 1] stops {count = 5}
      : (!s, !b) -> (!s, !b) {
  ^bb0(%round: !n, %old: !s, %active: !b):
    %new = plan.extract "new" %old : !s -> !s
    %later = plan.guard "later" within %active unless %round : (!b, !n) -> !b
    plan.yield %new, %later : !s, !b
  }
  %y = plan.extract "y" %stopping#0 : !s -> !s
  plan.sink %y to @y : !s
}

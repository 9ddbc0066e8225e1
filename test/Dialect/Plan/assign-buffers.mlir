// RUN: forsyde-opt %s --plan-assign-buffers | FileCheck %s

#all = array<i64: 0>
!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
!n = !forsyde.signal<i32>
!b = !forsyde.signal<i8>
!z = !forsyde.signal<20000xf32>
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
llvm.func @min(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                                 update = min>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @at input : !i {port = #forsyde.port<"at">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}
plan.buffer @z output : !z {port = #forsyde.port<"z">}

// CHECK-DAG: plan.buffer @between_out scratch : !forsyde.signal<10000xf32>
// CHECK-DAG: plan.buffer @loop_iteration counter : !forsyde.signal<i32>
// CHECK-DAG: plan.buffer @stopping_active scratch : !forsyde.signal<i8>
// CHECK-LABEL: plan.program
plan.program "m" on gpu {
  %x = plan.source @x : !s
  %at = plan.source @at : !i

  // Only what is stored gets a home, and it is new unless there is a destination.
  // CHECK-NOT: plan.homes
  // CHECK: plan.extract "between" {{.*}}plan.homes = [#plan.home<@between_out>]
  // CHECK: plan.extract "last" {{.*}}plan.homes = [#plan.home<@y>]
  %fused = plan.extract "fused" %x : !s -> !s
  %between = plan.extract "between" %fused
      {plan.step = #step0, plan.stored = #all} : !s -> !s
  %last = plan.extract "last" %between {plan.step = #step0, plan.stored = #all}
      : !s -> !s
  plan.sink %last to @y : !s

  // The parts of a zip lie in its home.
  // CHECK: plan.extract "left" {{.*}}#plan.home<@z>
  // CHECK: plan.extract "right" {{.*}}#plan.home<@z at 10000>
  %left = plan.extract "left" %x {plan.step = #step0, plan.stored = #all}
      : !s -> !s
  %right = plan.extract "right" %x {plan.step = #step0, plan.stored = #all}
      : !s -> !s
  %both = plan.concat "both" (%left, %right) {plan.stored = #all} : (!s, !s) -> !z
  plan.sink %both to @z : !z

  // Atomic updates work on their base.
  // CHECK: plan.extract "base" {{.*}}#plan.home<@least_out>
  // CHECK: plan.scatter "least" {{.*}}#plan.home<@least_out>
  %base = plan.extract "base" %at {plan.step = #step0, plan.stored = #all}
      : !i -> !i
  %least = plan.scatter "least" (%at, %at, %base)
      {run = 2048, workgroup = 128, plan.step = #step0, plan.stored = #all}
      : (!i, !i, !i) -> !i {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @min(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }

  // A loop has a counter, and two buffers that it swaps.
  // CHECK: plan.extract "init" {{.*}}#plan.home<@loop_current>
  // CHECK: plan.loop "loop" {{.*}}[#plan.home<@loop_iteration>, #plan.home<@loop_current>, #plan.home<@loop_result>]
  // CHECK: plan.extract "new" {{.*}}#plan.home<@loop_result>
  %init = plan.extract "init" %x {plan.step = #step0, plan.stored = #all}
      : !s -> !s
  %loop = plan.loop "loop" (%init) feeds [0] {count = 5} : (!s) -> !s {
  ^bb0(%round: !n, %old: !s):
    %new = plan.extract "new" %old {plan.step = #step0, plan.stored = #all}
        : !s -> !s
    plan.yield %new : !s
  }

  // The guard of one that stops has two buffers too.
  // CHECK: plan.guard "first" {{.*}}#plan.home<@stopping_active>
  // CHECK: plan.guard "later" {{.*}}#plan.home<@stopping_still_active>
  %first = plan.guard "first" {plan.step = #step0, plan.stored = #all} : () -> !b
  plan.loop "stopping" (%first) feeds [0] stops {count = 5} : (!b) -> !b {
  ^bb0(%round: !n, %active: !b):
    %later = plan.guard "later" unless %round
        {plan.step = #step0, plan.stored = #all} : (!n) -> !b
    plan.yield %later : !b
  }
}

// RUN: forsyde-opt %s --split-input-file --forsyde-solve-feedback | FileCheck %s
// RUN: forsyde-opt %s --split-input-file --forsyde-solve-feedback=max-lanes=0 \
// RUN:   | FileCheck %s --check-prefix=WIDE

!n = !forsyde.signal<i32>
#one = #plan.access<(t, i) -> (t, i) of [1]>
llvm.func internal @count(%s: !llvm.ptr, %next: !llvm.ptr) {
  %three = llvm.mlir.constant(3 : i32) : i32
  %old = llvm.load %s : !llvm.ptr -> i32
  %new = llvm.add %old, %three : i32
  llvm.store %new, %next : i32, !llvm.ptr
  llvm.return
}
plan.buffer @y output : !n {port = #forsyde.port<"y">}
plan.buffer @state state : !n {initial = dense<7> : tensor<1xi32>}
plan.buffer @next next of @state : !n
// Each tick computes its state from the block's first, so nothing is in order.
// CHECK:     llvm.func internal @s_state(
// CHECK:       llvm.mul
// CHECK:     plan.program "counter"
// CHECK-NOT:   plan.feedback
// CHECK:       %[[TICK:.*]] = plan.tick "s"
// CHECK:       %[[FIRST:.*]] = plan.source @state
// CHECK:       %[[STATE:.*]] = plan.map "s" [1] (%[[FIRST]], %[[TICK]])
// CHECK:       %[[NEW:.*]] = plan.map "count" [1] (%[[STATE]])
// CHECK:       plan.sink %[[NEW]] to @y
// WIDE-COUNT-3: plan.feedback "s" to [@next] {{[:{]}}
plan.program "counter" on cpu {
  %y = plan.feedback "s" to [@next] : !n {
  ^bb0(%old: !n):
    %new = plan.map "count" [1] (%old) [#one] : (!n) -> !n {
    ^bb0(%a: i32):
      %r = forsyde.call @count(%a) : (i32) -> i32
      forsyde.yield %r : i32
    }
    plan.yield %new, %new : !n, !n
  }
  plan.sink %y to @y : !n
}

// -----

!n = !forsyde.signal<i32>
#one = #plan.access<(t, i) -> (t, i) of [1]>
llvm.func internal @peak(%s: !llvm.ptr, %x: !llvm.ptr, %next: !llvm.ptr) {
  %old = llvm.load %s : !llvm.ptr -> i32
  %value = llvm.load %x : !llvm.ptr -> i32
  %new = llvm.intr.smax(%old, %value) : (i32, i32) -> i32
  llvm.store %new, %next : i32, !llvm.ptr
  llvm.return
}
plan.buffer @x input : !n {port = #forsyde.port<"x">}
plan.buffer @state state : !n {initial = dense<7> : tensor<1xi32>}
plan.buffer @next next of @state : !n
// CHECK:      llvm.func internal @s_combine(
// CHECK:        llvm.intr.smax
// CHECK:      plan.buffer @s_identity constant {{.*}} dense<-2147483648>
// CHECK-NEXT: plan.program "total"
// CHECK:        plan.feedback {{.*}} {combine = [@s_combine], identities = [@s_identity]}
plan.program "total" on cpu {
  %x = plan.source @x : !n
  plan.feedback "s" to [@next] {
  ^bb0(%old: !n):
    %new = plan.map "peak" [1] (%old, %x) [#one, #one] : (!n, !n) -> !n {
    ^bb0(%a: i32, %b: i32):
      %r = forsyde.call @peak(%a, %b) : (i32, i32) -> i32
      forsyde.yield %r : i32
    }
    plan.yield %new : !n
  }
}

// -----

!n = !forsyde.signal<i32>
!pair = !forsyde.signal<2xi32>
#one = #plan.access<(t, i) -> (t, i) of [1]>
llvm.func internal @step(%s: !llvm.ptr, %x: !llvm.ptr, %next: !llvm.ptr) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %n = llvm.load %s : !llvm.ptr -> i32
  %from = llvm.getelementptr %s[1] : (!llvm.ptr) -> !llvm.ptr, i32
  %y = llvm.load %from : !llvm.ptr -> i32
  %value = llvm.load %x : !llvm.ptr -> i32
  %more = llvm.add %n, %one : i32
  %half = llvm.ashr %y, %one : i32
  %drive = llvm.xor %value, %n : i32
  %new = llvm.add %half, %drive : i32
  %to = llvm.getelementptr %next[1] : (!llvm.ptr) -> !llvm.ptr, i32
  llvm.store %more, %next : i32, !llvm.ptr
  llvm.store %new, %to : i32, !llvm.ptr
  llvm.return
}
plan.buffer @x input : !n {port = #forsyde.port<"x">}
plan.buffer @state state : !pair {initial = dense<0> : tensor<2xi32>}
plan.buffer @next next of @state : !pair
// The counter comes from the tick, and only the other number from the feedback.
// CHECK-LABEL: plan.program "split"
// CHECK:         %[[TICK:.*]] = plan.tick "s"
// CHECK-NEXT:    %[[FIRST:.*]] = plan.source @state
// CHECK-NEXT:    plan.feedback "s" to [@next] {
// CHECK-NEXT:    ^bb0(%[[OLD:.*]]: !forsyde.signal<2xi32>):
// CHECK-NEXT:      %[[STATE:.*]] = plan.map "s" [1] (%[[OLD]], %[[FIRST]], %[[TICK]])
// CHECK:           plan.map "step" [1] (%[[STATE]],
plan.program "split" on cpu {
  %x = plan.source @x : !n
  plan.feedback "s" to [@next] {
  ^bb0(%old: !pair):
    %new = plan.map "step" [1] (%old, %x) [#one, #one] : (!pair, !n) -> !pair {
    ^bb0(%a: tensor<2xi32>, %b: i32):
      %r = forsyde.call @step(%a, %b) : (tensor<2xi32>, i32) -> tensor<2xi32>
      forsyde.yield %r : tensor<2xi32>
    }
    plan.yield %new : !pair
  }
}

// RUN: forsyde-opt %s --plan-peel-edges | FileCheck %s
// RUN: forsyde-opt %s --plan-peel-edges --plan-peel-edges | FileCheck %s

llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<100xf32>
plan.buffer @y scratch : !forsyde.signal<100xf32>
plan.buffer @at scratch : !forsyde.signal<100xi32>
plan.buffer @long scratch : !forsyde.signal<199xf32>
plan.buffer @pair scratch : !forsyde.signal<2xf32>
plan.buffer @result scratch : !forsyde.signal<2xf32>

// CHECK-LABEL: plan.kernel @window
// CHECK: plan.forall ?x100 attributes {after = array<i64: 0, 2>, before = array<i64: 0, 1>}
// CHECK-COUNT-2: plan.border clamp
// CHECK: } main {
// CHECK-NOT: plan.border
// CHECK: plan.view %x[%tick, %i - 1]
// CHECK-NEXT: plan.view %x[%tick, %i + 2]
plan.kernel @window device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<100xf32>, %y: !plan.ref<100xf32>):
  plan.forall ?x100 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 100]
    %a = plan.view %x[%tick, %before] of [100] : <100xf32> -> <f32>
    %after = plan.border clamp [%i + 2, 100]
    %b = plan.view %x[%tick, %after] of [100] : <100xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [100] filled : <100xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Each axis has its own margins.
// CHECK-LABEL: plan.kernel @rows
// CHECK: {after = array<i64: 0, 3, 0>, before = array<i64: 0, 0, 0>}
// CHECK: } main {
// CHECK: plan.view %x[%tick, %i + 3, %j]
plan.kernel @rows device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<100xf32>, %y: !plan.ref<100xf32>):
  plan.forall ?x10x10 {
  ^bb0(%tick: index, %i: index, %j: index):
    %a = plan.view %x[%tick, %i, %j] of [10, 10] : <100xf32> -> <f32>
    %after = plan.border wrap [%i + 3, 10]
    %b = plan.view %x[%tick, %after, %j] of [10, 10] : <100xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [10, 10] filled : <100xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// The block of ticks has edges too.
// CHECK-LABEL: plan.kernel @ticks
// CHECK: {after = array<i64: 0, 0>, before = array<i64: 2, 0>}
// CHECK: } main {
// CHECK: plan.view %x[%tick - 2, %i]
plan.kernel @ticks device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<100xf32>, %y: !plan.ref<100xf32>):
  plan.forall ?x100 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%tick - 2, %ticks]
    %a = plan.view %x[%before, %i] of [100] : <100xf32> -> <f32>
    %b = plan.view %x[%tick, %i] of [100] : <100xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [100] filled : <100xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// 2i - 3 is an index from i = 2 on, and 2i + 1 up to i = 98.
// CHECK-LABEL: plan.kernel @strided
// CHECK: {after = array<i64: 0, 1>, before = array<i64: 0, 2>}
plan.kernel @strided device parallel reads [@long] writes [@y] {
^bb0(%ticks: index, %long: !plan.ref<199xf32>, %y: !plan.ref<100xf32>):
  plan.forall ?x100 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border mirror [2 * %i - 3, 199]
    %after = plan.border mirror [2 * %i + 1, 199]
    %a = plan.view %long[%tick, %before] of [199] : <199xf32> -> <f32>
    %b = plan.view %long[%tick, %after] of [199] : <199xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [100] filled : <100xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// A branch on a test goes, with all that only its other side needed.
// CHECK-LABEL: plan.kernel @zero
// CHECK: {after = array<i64: 0, 0>, before = array<i64: 0, 1>}
// CHECK: } main {
// CHECK-NEXT: ^bb0
// CHECK-NEXT: plan.view %y
// CHECK-NEXT: plan.view %x[%tick, %i - 1]
// CHECK-NEXT: plan.copy
// CHECK-NEXT: }
plan.kernel @zero device parallel reads [@x, @at] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<100xf32>, %at: !plan.ref<100xi32>,
    %y: !plan.ref<100xf32>):
  plan.forall ?x100 {
  ^bb0(%tick: index, %i: index):
    %to = plan.view %y[%tick, %i] of [100] filled : <100xf32> -> <f32>
    %last = plan.border clamp [%i + 200, 100]
    %edge = plan.view %x[%tick, %last] of [100] : <100xf32> -> <f32>
    %inside = plan.inside [%i - 1, 100]
    scf.if %inside {
      %from = plan.view %x[%tick, %i - 1] of [100] : <100xf32> -> <f32>
      plan.copy %from to %to : <f32>
    } else {
      plan.copy %edge to %to : <f32>
    }
  }
}

// The second test stays, since no item would pass both.
// CHECK-LABEL: plan.kernel @short
// CHECK: {after = array<i64: 0, 0>, before = array<i64: 0, 1>}
// CHECK: } main {
// CHECK: plan.border clamp [%i + 1, 2]
plan.kernel @short device parallel reads [@pair] writes [@result] {
^bb0(%ticks: index, %pair: !plan.ref<2xf32>, %result: !plan.ref<2xf32>):
  plan.forall ?x2 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 2]
    %a = plan.view %pair[%tick, %before] of [2] : <2xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 2]
    %b = plan.view %pair[%tick, %after] of [2] : <2xf32> -> <f32>
    %to = plan.view %result[%tick, %i] of [2] filled : <2xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// No margin decides a test on data.
// CHECK-LABEL: plan.kernel @data
// CHECK-NOT: main
plan.kernel @data device parallel reads [@x, @at] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<100xf32>, %at: !plan.ref<100xi32>,
    %y: !plan.ref<100xf32>):
  plan.forall ?x100 {
  ^bb0(%tick: index, %i: index):
    %entry = plan.view %at[%tick, %i] of [100] : <100xi32> -> <i32>
    %index = plan.load %entry : <i32>
    %place = plan.border clamp [%index, 100]
    %from = plan.view %x[%tick, %place] of [100] : <100xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [100] filled : <100xf32> -> <f32>
    plan.copy %from to %to : <f32>
  }
}

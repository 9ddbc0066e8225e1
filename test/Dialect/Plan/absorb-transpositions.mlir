// RUN: forsyde-opt %s --plan-absorb-transpositions | FileCheck %s
// RUN: forsyde-opt %s --plan-absorb-transpositions='min-run=9' \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: sed 's/%i, %k, %j]/%i, 7 - %k, %j]/' %s \
// RUN:   | forsyde-opt --plan-absorb-transpositions \
// RUN:   | FileCheck %s --check-prefix=APART

// Three rows of eight pairs become three pairs of rows. The kernels stay apart
// if the rows are too short, or if the second does more than transpose.

!s = !forsyde.signal<48xi32>
!r = !plan.ref<48xi32>
llvm.func @f(!llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr)
plan.buffer @y output : !s {port = #forsyde.port<"y">}
// CHECK-NOT: plan.buffer @s
// APART: plan.buffer @s
plan.buffer @s scratch : !s

// CHECK: plan.kernel @second parallel reads [] writes [@y]
// CHECK: plan.forall ?x24 {
// CHECK: %[[PAIR:.*]] = plan.local : <2xi32>
// CHECK: plan.call @f() -> (%[[PAIR]])
// CHECK: %[[ROW:.*]], %[[COLUMN:.*]] = plan.divide [%i, 8]
// CHECK: %[[FIRST:.*]] = plan.view %[[PAIR]][0]
// CHECK: %[[UPPER:.*]] = plan.view %y[%tick, %[[ROW]], 0, %[[COLUMN]]]
// CHECK: plan.call @g(%[[FIRST]]) -> (%[[UPPER]])
// CHECK: %[[SECOND:.*]] = plan.view %[[PAIR]][1]
// CHECK: %[[LOWER:.*]] = plan.view %y[%tick, %[[ROW]], 1, %[[COLUMN]]]
// CHECK: plan.call @g(%[[SECOND]]) -> (%[[LOWER]])
plan.kernel @first parallel reads [] writes [@s] {
^bb0(%ticks: index, %s: !r):
  plan.forall ?x24 {
  ^bb0(%t: index, %i: index):
    %to = plan.view %s[%t, %i, 0] of [24, 2] filled : <48xi32> -> <2xi32>
    plan.call @f() -> (%to) : () -> !plan.ref<2xi32>
  }
}

plan.kernel @second parallel reads [@s] writes [@y] {
^bb0(%ticks: index, %s: !r, %y: !r):
  plan.forall ?x3x2x8 {
  ^bb0(%t: index, %i: index, %j: index, %k: index):
    %from = plan.view %s[%t, %i, %k, %j] of [3, 8, 2] : <48xi32> -> <i32>
    %to = plan.view %y[%t, %i, %j, %k] of [3, 2, 8] filled : <48xi32> -> <i32>
    plan.call @g(%from) -> (%to) : (!plan.ref<i32>) -> !plan.ref<i32>
  }
}

// CHECK:      plan.program
// CHECK-NEXT:   plan.launch @second
plan.program "m" on cpu {
  plan.launch @first
  plan.launch @second
}

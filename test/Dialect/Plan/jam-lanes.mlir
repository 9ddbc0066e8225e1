// RUN: forsyde-opt %s --plan-jam-lanes='min-threads=30' | FileCheck %s
// RUN: forsyde-opt %s --plan-jam-lanes='min-threads=31' \
// RUN:   | FileCheck %s --check-prefix=FEW
// RUN: forsyde-opt %s --plan-jam-lanes='min-threads=1 word-bytes=2' \
// RUN:   | FileCheck %s --check-prefix=FEW

// Two lanes of 16 bits fill a word. They stay apart if too few threads would
// remain, or if their pieces are wide enough.

!s = !forsyde.signal<60xi16>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @y output : !s {port = #forsyde.port<"y">}
plan.buffer @state state : !s {initial = dense<0> : tensor<60xi16>}
plan.buffer @next next of @state : !s

// CHECK: plan.forall ?x6x5 {
// CHECK: %[[BOTH:.*]] = plan.carry %state to %next[%i * 5 + %j] : <60xi16> -> <2xi16>
// CHECK: %[[FIRST:.*]] = plan.view %[[BOTH]][0]
// CHECK: %[[EVEN:.*]] = plan.view %y[%tick, %i, %j * 2] of [6, 10]
// CHECK: plan.call @f(%[[FIRST]]) -> (%[[EVEN]])
// CHECK: %[[SECOND:.*]] = plan.view %[[BOTH]][1]
// CHECK: %[[ODD:.*]] = plan.view %y[%tick, %i, %j * 2 + 1] of [6, 10]
// CHECK: plan.call @f(%[[SECOND]]) -> (%[[ODD]])
// FEW: plan.forall ?x6x10 {
plan.kernel @bank device lanes reads [@state] writes [@y, @next] {
^bb0(%ticks: index, %state: !plan.ref<60xi16>, %y: !plan.ref<60xi16>,
     %next: !plan.ref<60xi16>):
  plan.forall ?x6x10 {
  ^bb0(%t: index, %i: index, %j: index):
    %own = plan.carry %state to %next[%i * 10 + %j] : <60xi16> -> <i16>
    %to = plan.view %y[%t, %i, %j] of [6, 10] filled : <60xi16> -> <i16>
    plan.call @f(%own) -> (%to) : (!plan.ref<i16>) -> !plan.ref<i16>
    plan.copy %to to %own : <i16>
  }
}

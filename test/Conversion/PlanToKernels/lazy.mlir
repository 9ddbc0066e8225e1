// RUN: forsyde-opt %s --convert-plan-to-cpu --cse \
// RUN:   | FileCheck %s --implicit-check-not=plan. --implicit-check-not="call @pick"

llvm.func internal @pick(%p: !llvm.ptr, %n: !llvm.ptr, %y: !llvm.ptr) {
  %number = llvm.load %n : !llvm.ptr -> i32
  %at = llvm.getelementptr %p[%number]
      : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<4 x i8>
  %value = llvm.load %at : !llvm.ptr -> i32
  llvm.store %value, %y : i32, !llvm.ptr
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<100xi32>
plan.buffer @y scratch : !forsyde.signal<100xi32>

// The function is inlined, and its lookup reads the buffer through the border.
// CHECK-LABEL: @forsyde_1m_kernel_k.loops(
// CHECK-SAME: %[[X:[^:]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}
// CHECK: scf.execute_region
// CHECK-NEXT: %[[NUMBER:.*]] = llvm.load
// CHECK-NEXT: arith.index_castui %[[NUMBER]]
// CHECK: arith.minsi
// CHECK: %[[AT:.*]] = llvm.getelementptr inbounds %[[X]]
// CHECK-NEXT: %[[ELEMENT:.*]] = llvm.load %[[AT]]
// CHECK-NEXT: llvm.store %[[ELEMENT]], %[[COPY:.*]] {
// CHECK-NEXT: llvm.load %[[COPY]]
plan.kernel @k parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<100xi32>, %y: !plan.ref<100xi32>):
  plan.forall ?x100 {
  ^bb0(%tick: index, %i: index):
    %window = plan.lazy : <15xi32> {
    ^bb0(%number: index, %target: !plan.ref<i32>):
      %at = plan.border clamp [%i + %number, 100]
      %from = plan.view %x[%tick, %at] of [100] : <100xi32> -> <i32>
      plan.copy %from to %target : <i32>
    }
    %own = plan.view %x[%tick, %i] of [100] : <100xi32> -> <i32>
    %to = plan.view %y[%tick, %i] of [100] filled : <100xi32> -> <i32>
    plan.call @pick(%window, %own) -> (%to)
        : (!plan.ref<15xi32>, !plan.ref<i32>) -> !plan.ref<i32>
  }
}
plan.program "m" on cpu {
  plan.launch @k
}

// RUN: forsyde-opt %s --plan-tile-nests | FileCheck %s --implicit-check-not=plan.operand
// RUN: forsyde-opt %s --plan-tile-nests='max-patch-bytes=16' --plan-group-items \
// RUN:   | FileCheck %s --check-prefix=JAM

llvm.func @step(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !forsyde.signal<1048576xf32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<1048576xf32> {port = #forsyde.port<"y">}
plan.buffer @z output : !forsyde.signal<1024xf32> {port = #forsyde.port<"z">}

// The border is applied once for each element of the panel, which has 63 more
// than the tile. The loop then only reads the panel.
// CHECK-LABEL: plan.kernel @filter
// CHECK:       %[[PANEL:.*]] = plan.shared
// CHECK:       plan.forall ?x1048639 box [1, [[#WIDTH:]]]
// CHECK:         plan.border clamp
// CHECK:       plan.forall ?x1048576 box [1, [[#WIDTH - 63]]] {{.*}}patch = array<i64: 1, 12>
// CHECK-NOT:     plan.border
// CHECK:         scf.for
// CHECK:           plan.view %[[PANEL]]

// The four items of a patch take each trip together.
// JAM-LABEL: plan.kernel @filter
// JAM:       group [1, 4]
// JAM:       } main {
// JAM:         scf.for
// JAM:           scf.for
// JAM-COUNT-4:     plan.call @step
// JAM-NEXT:      }
plan.kernel @filter device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1048576xf32>, %y: !plan.ref<1048576xf32>):
  plan.forall ?x1048576 {
  ^bb0(%t: index, %i: index):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %one = plan.local : <f32>
    %sum = plan.view %y[%t, %i] of [1048576] filled : <1048576xf32> -> <f32>
    plan.zero %sum : <f32>
    scf.for %k = %c0 to %c64 step %c1 {
      plan.operand [%t, %i + %k] of ?x1048639 to %one : <f32> {
      ^bb0(%u: index, %v: index, %to: !plan.ref<f32>):
        %at = plan.border clamp [%v - 32, 1048576]
        %from = plan.view %x[%u, %at] of [1048576] : <1048576xf32> -> <f32>
        plan.copy %from to %to : <f32>
      }
      plan.call @step(%one) -> (%sum) : (!plan.ref<f32>) -> !plan.ref<f32>
    } {plan.lockstep}
  }
}

// The rows of a tile do not fit, so `main` gathers them slice by slice. The
// `general` region cannot count on other threads, and reads the buffer.
// CHECK-LABEL: plan.kernel @rows
// CHECK:       %[[PANEL:.*]] = plan.shared
// CHECK:       plan.forall ?x1024 box
// CHECK:         plan.view %x
// CHECK:       } main {
// CHECK:         scf.for
// CHECK-NEXT:      plan.forall ?x1024x1024 box
// CHECK:           scf.for
// CHECK:             plan.view %[[PANEL]]

// A CPU reads such rows where they are.
// CHECK-LABEL: plan.kernel @on_host
// CHECK-NOT:   box
plan.kernel @rows device parallel reads [@x] writes [@z] {
^bb0(%ticks: index, %x: !plan.ref<1048576xf32>, %z: !plan.ref<1024xf32>):
  plan.forall ?x1024 {
  ^bb0(%t: index, %i: index):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1024 = arith.constant 1024 : index
    %one = plan.local : <f32>
    %sum = plan.view %z[%t, %i] of [1024] filled : <1024xf32> -> <f32>
    plan.zero %sum : <f32>
    scf.for %k = %c0 to %c1024 step %c1 {
      plan.operand [%t, %i, %k] of ?x1024x1024 to %one : <f32> {
      ^bb0(%u: index, %v: index, %w: index, %to: !plan.ref<f32>):
        %from = plan.view %x[%u, %v, %w] of [1024, 1024] : <1048576xf32> -> <f32>
        plan.copy %from to %to : <f32>
      }
      plan.call @step(%one) -> (%sum) : (!plan.ref<f32>) -> !plan.ref<f32>
    } {plan.lockstep}
  }
}

plan.kernel @on_host parallel reads [@x] writes [@z] {
^bb0(%ticks: index, %x: !plan.ref<1048576xf32>, %z: !plan.ref<1024xf32>):
  plan.forall ?x1024 {
  ^bb0(%t: index, %i: index):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1024 = arith.constant 1024 : index
    %one = plan.local : <f32>
    %sum = plan.view %z[%t, %i] of [1024] filled : <1024xf32> -> <f32>
    plan.zero %sum : <f32>
    scf.for %k = %c0 to %c1024 step %c1 {
      plan.operand [%t, %i, %k] of ?x1024x1024 to %one : <f32> {
      ^bb0(%u: index, %v: index, %w: index, %to: !plan.ref<f32>):
        %from = plan.view %x[%u, %v, %w] of [1024, 1024] : <1048576xf32> -> <f32>
        plan.copy %from to %to : <f32>
      }
      plan.call @step(%one) -> (%sum) : (!plan.ref<f32>) -> !plan.ref<f32>
    } {plan.lockstep}
  }
}

// Branches that end alike keep their own barriers. Merged, they would let the
// paths of a warp's threads cross, which ptxas compiles wrongly.
// RUN: forsyde-translate --forsyde-to-ptx %s | FileCheck %s

// CHECK-COUNT-4: bar.sync
// CHECK-NOT: bar.sync
plan.buffer @x scratch : !forsyde.signal<400xi32>
plan.buffer @y scratch : !forsyde.signal<400xi32>
plan.kernel @k device parallel reads [] writes [@x, @y] attributes {workgroup = 64} {
^bb0(%ticks: index, %x: !plan.ref<400xi32>, %y: !plan.ref<400xi32>):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %c3 = arith.constant 3 : index
    %isWhole = arith.cmpi slt, %i, %c3 : index
    scf.if %isWhole {
      plan.forall 20 {
      ^bb0(%j: index):
        %to = plan.view %x[%j] : <400xi32> -> <i32>
        plan.zero %to : <i32>
      }
      plan.forall 1 {
      ^bb0(%j: index):
        %to = plan.view %y[%i] : <400xi32> -> <i32>
        plan.store %tick to %to : <i32>
      }
    } else {
      plan.forall 7 {
      ^bb0(%j: index):
        %to = plan.view %y[%j] : <400xi32> -> <i32>
        plan.store %j to %to : <i32>
      }
      plan.forall 1 {
      ^bb0(%j: index):
        %to = plan.view %y[%i] : <400xi32> -> <i32>
        plan.store %tick to %to : <i32>
      }
    }
  }
}
plan.program "barriers" on gpu {
  plan.launch @k
}

// Branches that end alike keep their own barriers. Merged, they would let the
// paths of a warp's threads cross, which ptxas compiles wrongly.
// RUN: forsyde-translate --forsyde-to-ptx %s | FileCheck %s

// CHECK-COUNT-4: bar.sync
// CHECK-NOT: bar.sync
plan.buffer @x scratch : !forsyde.signal<400xi32>
plan.buffer @y scratch : !forsyde.signal<400xi32>
plan.kernel @k device parallel [4] reads [] writes [@x, @y]
    attributes {team = 64} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<400xi32>,
     %y: !plan.ref<400xi32>):
  %c3 = arith.constant 3 : index
  %isWhole = arith.cmpi slt, %lane, %c3 : index
  scf.if %isWhole {
    plan.spread [1, 20] patch [1, 1] {
    ^bb0(%row: index, %column: index):
      %to = plan.slice %x[%column] : <400xi32> -> <i32>
      plan.zero %to : <i32>
    }
    plan.spread [1, 1] patch [1, 1] {
    ^bb0(%row: index, %column: index):
      %to = plan.slice %y[%lane] : <400xi32> -> <i32>
      plan.store %tick to %to : <i32>
    }
  } else {
    plan.spread [1, 7] patch [1, 1] {
    ^bb0(%row: index, %column: index):
      %to = plan.slice %y[%column] : <400xi32> -> <i32>
      plan.store %column to %to : <i32>
    }
    plan.spread [1, 1] patch [1, 1] {
    ^bb0(%row: index, %column: index):
      %to = plan.slice %y[%lane] : <400xi32> -> <i32>
      plan.store %tick to %to : <i32>
    }
  }
}
plan.program "barriers" on gpu {
  plan.launch @k
}

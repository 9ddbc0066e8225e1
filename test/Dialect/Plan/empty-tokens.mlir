// RUN: forsyde-opt %s --forsyde-plan-pipeline=gpu=false | FileCheck %s
// RUN: forsyde check %s --target=cpu

!one = !forsyde.signal<i32>
!none = !forsyde.signal<0xi32>

// A loop swaps only the buffers that hold something.

// CHECK:      plan.repeat 3
// CHECK-NEXT:   plan.launch
// CHECK-NEXT:   plan.swap
// CHECK-NEXT: }
forsyde.network @carry(%x: !one) -> (!one, !none) {
  %all, %rest = forsyde.unzipSY "cut" (%x) : (!one) -> (!one, !none)
  %y, %z = forsyde.iterateSY "loop" count 3 (%all, %rest) feeds [0, 1]
      : (!one, !none) -> (!one, !none) {
  ^bb0(%round: !one, %a: !one, %b: !none):
    forsyde.output %round, %b : !one, !none
  }
  forsyde.output %y, %z : !one, !none
}

// RUN: forsyde-opt %s | forsyde-opt | FileCheck %s
// RUN: forsyde-opt %s --mlir-print-op-generic | forsyde-opt | FileCheck %s
// RUN: forsyde-opt %s --emit-bytecode | forsyde-opt | FileCheck %s
// RUN: forsyde-opt %s --forsyde-plan-pipeline | forsyde-opt \
// RUN:   | FileCheck %s --check-prefix=PLAN
// RUN: sed 's/\[H:1000, W:8000\]>}/[H:1000]>}/' %s \
// RUN:   | not forsyde-opt --forsyde-plan-pipeline 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNLISTED

// Two spellings of one extent are the same type.
!all = !forsyde.signal<(W:8000 * H:1000)xf32>
!same = !forsyde.signal<((2 * H:1000 * (W:8000 + 1)) / 2 - H:1000)xf32>
!rows = !forsyde.signal<(H:1000)xf32>

// CHECK: forsyde.dynamic = #forsyde.shape<[H:1000, W:8000]>
// UNLISTED: does not list the size 'W' with the usual value 8000
module attributes {forsyde.dynamic = #forsyde.shape<[H:1000, W:8000]>} {
  func.func private @add(%a: f32, %b: f32) -> f32 {
    %sum = arith.addf %a, %b : f32
    return %sum : f32
  }

  // CHECK: @centre(%{{.*}}: !forsyde.signal<(H:1000 * W:8000)xf32>)
  // CHECK: reduceSY "total" associative rows_of W:8000
  // CHECK: parallelmapSY "shift" [H:1000, W:8000]
  forsyde.network @centre(%x: !all) -> !same {
    %totals = forsyde.reduceSY "total" associative rows_of W:8000 (%x)
        : (!all) -> !rows {
    ^bb0(%a: f32, %b: f32):
      %sum = forsyde.call @add(%a, %b) : (f32, f32) -> f32
      forsyde.yield %sum : f32
    }
    %y = forsyde.parallelmapSY "shift" [H:1000, W:8000] (%x, %totals)
        [#forsyde.lane, #forsyde.axes<[0] of [H:1000]>] : (!all, !rows) -> !all {
    ^bb0(%a: f32, %b: f32):
      %sum = forsyde.call @add(%a, %b) : (f32, f32) -> f32
      forsyde.yield %sum : f32
    }
    forsyde.output %y : !all
  }
}

// A slab has room for the usual row. The kernels that it stands for take longer
// ones.

// PLAN: plan.kernel @{{.*}} device {{.*}}only_if = #forsyde.extent<-1 * (1 /
// PLAN: plan.kernel @{{.*}} device {{.*}}only_if = #forsyde.extent<(1 / {{.*}}(W:8000 / 8001)
// PLAN: plan.shared : <8000xf32>
// PLAN: plan.forall ticks_by [H:1000, W:8000] box [1, 1, 8000]

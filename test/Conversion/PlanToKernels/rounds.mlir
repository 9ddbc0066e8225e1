// RUN: forsyde-opt %s --convert-plan-to-gpu | FileCheck %s

plan.buffer @round counter : !forsyde.signal<i32>
plan.buffer @fixed scratch : !forsyde.signal<i32>

// A kernel that reads a loop's counter takes its blocks backwards in odd rounds.
// CHECK-LABEL: gpu.func @{{.*}}counted
// CHECK: %[[ROUND:.*]] = llvm.load
// CHECK: %[[ODD:.*]] = arith.trunci %[[ROUND]] : i32 to i1
// CHECK: gpu.grid_dim
// CHECK: arith.select %[[ODD]]
plan.kernel @counted device parallel [4096] reads [@round] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index, %round: !plan.ref<i32>):
}

// CHECK-LABEL: gpu.func @{{.*}}plain
// CHECK-NOT: gpu.grid_dim
plan.kernel @plain device parallel [4096] reads [@fixed] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index, %fixed: !plan.ref<i32>):
}

plan.program "m" on gpu {
  plan.repeat 8 counter @round {
    plan.launch @counted
    plan.launch @plain
  }
}

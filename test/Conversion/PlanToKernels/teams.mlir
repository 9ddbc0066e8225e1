// RUN: forsyde-opt %s --convert-plan-to-gpu | FileCheck %s --check-prefix=GPU
// RUN: forsyde-opt %s --convert-plan-to-cpu | FileCheck %s --check-prefix=CPU

plan.buffer @x scratch : !forsyde.signal<400xi32>
plan.buffer @slots scratch : !forsyde.signal<4xi64>

// GPU: llvm.mlir.global internal @{{.*}}addr_space = 3{{.*}}array<400 x i8>
// GPU: gpu.func {{.*}}nvvm.maxntid = array<i32: 64>
// CPU: llvm.func @sched_yield
// CPU: llvm.alloca {{.*}}array<400 x i8>
plan.kernel @tile device parallel [4] reads [] writes [@x, @slots]
    attributes {ordered, team = 64} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<400xi32>,
     %slots: !plan.ref<4xi64>):
  %tile = plan.shared : <100xi32>

  // Every thread has a first point, and 36 have a second.
  // GPU: llvm.intr.assume {{.*}}"align"
  // GPU: llvm.store
  // GPU: arith.cmpi slt, %thread_id_x, %c36
  // GPU: llvm.store
  // GPU: } else {
  // GPU-NEXT: scf.for %{{.*}} = %thread_id_x to %c100 step %c64
  // GPU: gpu.barrier
  // CPU: scf.for %{{.*}} = %c0 to %c100 step %c1
  plan.spread [1, 100] patch [1, 1] unroll aligned(%x : !plan.ref<400xi32>) {
  ^bb0(%row: index, %column: index):
    %from = plan.slice %x[%column] : <400xi32> -> <i32>
    %to = plan.slice %tile[%column] : <100xi32> -> <i32>
    plan.copy %from to %to : <i32>
  }

  // GPU: llvm.store {{.*}} atomic syncscope("device") monotonic
  // GPU: scf.while
  // GPU-NEXT: llvm.load {{.*}} atomic syncscope("device") monotonic
  // GPU: arith.cmpi ult
  // GPU: llvm.atomicrmw umin
  // GPU-NOT: llvm.load {{.*}} atomic
  // GPU: llvm.atomicrmw max
  // CPU: llvm.store {{.*}} atomic monotonic
  // CPU: llvm.call @sched_yield
  // CPU: llvm.atomicrmw umin
  // CPU: arith.cmpi sgt
  // CPU: llvm.atomicrmw max
  plan.spread [1, 1] patch [1, 1] {
  ^bb0(%row: index, %column: index):
    %value = plan.slice %tile[%column] : <100xi32> -> <i32>
    %slot = plan.slice %slots[%lane] : <4xi64> -> <i64>
    %bin = plan.slice %x[%column] : <400xi32> -> <i32>
    plan.publish %value to %slot : <i32>, <i64>
    plan.await %slot to %value : <i64>, <i32>
    plan.update umin %value into %bin : <i32>
    plan.update max %value into %bin sparse : <i32>
  }

  // GPU-NOT: llvm.atomicrmw _or
  // GPU: llvm.atomicrmw _and
  // GPU-NOT: llvm.atomicrmw _or
  // CPU-NOT: llvm.atomicrmw _and
  // CPU: llvm.atomicrmw _or
  %own = plan.slice %x[%lane] : <400xi32> -> <i32>
  plan.either {
    plan.update and %own into %own : <i32>
  } alone {
    plan.update or %own into %own : <i32>
  }
}

plan.program "m" on gpu {
  plan.launch @tile
}

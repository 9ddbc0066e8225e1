// A function written in MLIR reaches both targets.
// RUN: forsyde-opt %s --forsyde-to-llvm-pipeline | FileCheck %s \
// RUN:   --check-prefix=CPU --implicit-check-not=fastmath \
// RUN:   --implicit-check-not="{{(arith|builtin|func|math|memref|plan|scf)\.}}"
// RUN: forsyde-opt %s --forsyde-to-nvvm-pipeline | FileCheck %s \
// RUN:   --check-prefix=GPU --implicit-check-not=fastmath \
// RUN:   --implicit-check-not="{{(arith|builtin|func|math|memref|plan|scf)\.}}"
// RUN: forsyde-opt %s --forsyde-to-llvm-pipeline=fast-math \
// RUN:   | FileCheck %s --check-prefix=FAST-CPU
// RUN: forsyde-opt %s --forsyde-to-nvvm-pipeline=fast-math \
// RUN:   | FileCheck %s --check-prefix=FAST-GPU
// RUN: %if ptxas %{ forsyde-translate --forsyde-to-ptx %s \
// RUN:   | %ptxas -arch=sm_75 - -o %t.cubin %}

// CPU-DAG: llvm.func internal @wave
// CPU-DAG: llvm.call @sinf(
// CPU-DAG: llvm.intr.sqrt(
// CPU-DAG: llvm.func hidden @forsyde_{{.*}}model_kernel_

// GPU: gpu.module @kernels
// GPU-DAG: llvm.func internal @wave
// GPU-DAG: llvm.call @sinf(
// GPU-DAG: llvm.call_intrinsic "llvm.sqrt"(
// GPU-DAG: llvm.func @forsyde_{{.*}}model_kernel_{{.*}}nvvm.kernel
// GPU-DAG: nvvm.read.ptx.sreg.tid.x

// FAST-CPU: llvm.call @sinf({{.*}}afn
// FAST-GPU: llvm.call @sinf({{.*}}afn

func.func private @wave(%x: f32) -> f32 {
  %three = arith.constant 3 : i32
  %0 = math.sin %x : f32
  %1 = math.sqrt %0 : f32
  %2 = math.fpowi %1, %three : f32, i32
  return %2 : f32
}

!s = !forsyde.signal<64xf32>
forsyde.network @model(%x: !s {forsyde.port = #forsyde.port<"x">})
    -> (!s {forsyde.port = #forsyde.port<"y">}) {
  %y = forsyde.parallelmapSY "wave" [64] (%x) [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %b = forsyde.call @wave(%a) : (f32) -> f32
    forsyde.yield %b : f32
  }
  forsyde.output %y : !s
}

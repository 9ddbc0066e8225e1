//===- Passes.td - Plans to loops and threads --------------*- tablegen -*-===//

#ifndef FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_TD
#define FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertPlanToCPU : Pass<"convert-plan-to-cpu", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into a function that loops over its items";
  let description = [{
    Each `plan.kernel` that runs on the host becomes a hidden function for one
    thread:

    ```c
    void kernel(void *const *buffers, int64_t ticks, int64_t tickBegin,
                int64_t tickEnd, int64_t laneBegin, int64_t laneEnd);
    ```

    It runs each loop row by row, with inner loops that lie wholly inside or
    outside the interior, so that LLVM can vectorise them. A `lanes` kernel
    takes many lanes through all the ticks, with the lanes innermost. Loops over
    independent items get `parallelAccesses`, which allows masked vectorisation.
    Tiles, and locals that would crowd the stack, lie in memory that the caller
    passes after the buffers, so a kernel cannot fail; a global gives its size.
    Buffers and the programs are erased.

    See `test/Conversion/PlanToKernels/cpu.mlir`.
  }];
  let options = [
    Option<"forSource", "for-source", "bool", /*default=*/"false",
           "Prefetch nothing, and leave dynamic sizes in their globals">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
}

def ConvertPlanToGPU : Pass<"convert-plan-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Turn each device kernel into a `gpu.func`";
  let description = [{
    Leaves only `gpu.module @kernels`, with a `gpu.func` for each `device`
    kernel and the functions and globals that those need. A kernel takes a
    pointer for each buffer, then the five integers of a CPU kernel, and runs on
    a one-dimensional grid of whole warps.

    A thread takes one group of the root in its `main` region, and the items
    that no group covers are dealt out to all threads. In a tiled kernel a
    workgroup takes a tile, deals each of its loops out, and waits at a barrier
    after it.

    See `test/Conversion/PlanToKernels/gpu.mlir`.
  }];
  let options = [
    Option<"forSource", "for-source", "bool", /*default=*/"false",
           "Move vectors whole, and leave dynamic sizes in their globals">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
}

#endif // FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_TD

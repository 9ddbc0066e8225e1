//===- Passes.td - Plans to loops and threads --------------*- tablegen -*-===//

#ifndef FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_TD
#define FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertPlanToCPU : Pass<"convert-plan-to-cpu", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into a function that loops over its items";
  let description = [{
    Each `plan.kernel` becomes a hidden function for one thread:

    ```c
    void kernel(void *const *buffers, int64_t ticks, int64_t tickBegin,
                int64_t tickEnd, int64_t laneBegin, int64_t laneEnd);
    ```

    It cuts its range into runs that lie wholly inside or outside the interior,
    so that the inner loops have no tests for edges and LLVM can vectorise
    them. A `lanes` kernel takes a tile of lanes through all the ticks, with the
    lanes innermost; cheap lanes take four ticks at once. Calls that
    neighbouring items would repeat go through a sliding line. Loops over
    independent items get `parallelAccesses`, which allows masked vectorisation.
    Locals that would crowd the stack lie in memory that the caller passes after
    the buffers, so a kernel cannot fail; a global gives its size. Buffers and
    the program are erased.

    See `test/Conversion/PlanToKernels/cpu.mlir`.
  }];
  let options = [
    Option<"prefetch", "prefetch", "bool", /*default=*/"true",
           "Fetch the records of the next items ahead, which standard C cannot">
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

    The attributes from `plan-tune-kernels` shape the fast path. A thread takes
    it if all its items are in range and interior, and its buffers are aligned.
    The warp shares out the items of its other threads one by one.

    See `test/Conversion/PlanToKernels/gpu.mlir`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
}

#endif // FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_TD

//===- Passes.td - Users' functions for each target --------*- tablegen -*-===//

#ifndef FORSYDE_CONVERSION_FUNCTIONS_PASSES_TD
#define FORSYDE_CONVERSION_FUNCTIONS_PASSES_TD

include "mlir/Pass/PassBase.td"

def CallMathLibraryPass
    : Pass<"forsyde-call-math-library", "::mlir::ModuleOp"> {
  let summary = "Call the math library for each `math` op that has to round";
  let description = [{
    Upstream folds these ops with the C library of the compiling machine, and
    lowers some of them roughly: `expm1` becomes `exp(x) - 1`. So this pass has
    to come before any other.

    ```
    math.sin %x : f32    ->  llvm.call @sinf(%x)
    math.expm1 %x : f64  ->  llvm.call @expm1(%x)
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def LowerFunctionsPass : Pass<"forsyde-lower-functions"> {
  let summary = "Lower the bodies of functions to the llvm dialect";
  let description = [{
    Converts the functions and globals of a module or a `gpu.module`. Plans,
    networks and `gpu` ops stay as they are, so the pass serves both for the
    users' functions, before kernels are built, and for the kernels afterwards.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def DefineDivisionPass : Pass<"forsyde-define-division", "::mlir::ModuleOp"> {
  let summary = "Give every integer division in a function a value";
  let description = [{
    A quotient or remainder by zero becomes 0, and the most negative integer
    divided by -1 wraps. Divisions by other constants stay as they are, and so
    do those of a plan.

    ```
    a / b  ->  b is 0 or -1 ? -a & b : a / b
    a % b  ->  a % (b is 0 or -1 ? 1 : b)
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def PinOperationsPass : Pass<"forsyde-pin-operations", "::mlir::ModuleOp"> {
  let summary = "Leave LLVM no choice in the result of a function's ops";
  let description = [{
    Works on functions in the llvm dialect. It drops fast-math flags and the
    hints to vectorise a loop, and splits `fmuladd`, since each lets LLVM round
    differently. An `i1` in memory becomes a byte, which is true unless zero.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def InternalizePass : Pass<"forsyde-internalize", "::mlir::ModuleOp"> {
  let summary = "Make the users' functions and variables local to the model";
  let description = [{
    Gives internal linkage to every `llvm.func` and `llvm.mlir.global` that has
    a definition. Two models can then share a program whatever their functions
    are called, and LLVM drops each function once it is inlined.
  }];
}

def EnableFastMathPass : Pass<"forsyde-enable-fast-math"> {
  let summary = "Let floating-point ops be regrouped, fused and approximated";
  let description = [{
    Sets every fast-math flag of the llvm dialect except `nnan` and `ninf`.
    Models use infinities as ordinary values, for instance as the length of a
    missing path, and those two flags would make such a model undefined.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def VerifyDeviceCodePass
    : Pass<"forsyde-verify-device-code", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Refuse what the NVPTX back end cannot compile";
  let description = [{
    The back end ends the process when it meets such code, and knows no source
    line. The C front end already keeps these functions on the CPU; this pass
    guards against a function that is wrongly declared portable in MLIR.
  }];
}

def SpellMathIntrinsicsPass
    : Pass<"forsyde-spell-math-intrinsics", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Get the functions of <math.h> past the conversion to NVVM";
  let description = [{
    `convert-gpu-to-nvvm` refuses the named ops for intrinsics, and `frem`,
    since it expects them to have become calls of libdevice. This pass spells
    them in ways that it leaves alone. The math library is linked in LLVM IR.

    ```
    llvm.intr.sqrt(%x)      ->  llvm.call_intrinsic "llvm.sqrt"(%x)
    llvm.call @floorf(%x)   ->  llvm.call_intrinsic "llvm.floor"(%x)
    llvm.frem %x, %y        ->  llvm.call @fmodf(%x, %y)
    ```
  }];
}

#endif // FORSYDE_CONVERSION_FUNCTIONS_PASSES_TD

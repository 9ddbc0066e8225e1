// RUN: forsyde-opt %s --forsyde-internalize | FileCheck %s

// CHECK: llvm.mlir.global internal @count(
llvm.mlir.global external @count(0 : i32) : i32

// CHECK: llvm.mlir.global external @stderr(
llvm.mlir.global external @stderr() : !llvm.ptr

// CHECK: llvm.func internal @defined(
llvm.func weak hidden @defined() {
  llvm.return
}

// CHECK: llvm.func @sinf(
llvm.func @sinf(f32) -> f32

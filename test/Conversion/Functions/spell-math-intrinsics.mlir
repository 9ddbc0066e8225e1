// RUN: forsyde-opt %s --forsyde-spell-math-intrinsics | FileCheck %s

gpu.module @kernels {
  llvm.func @erf(f64) -> f64
  llvm.func @floorf(f32) -> f32

  // CHECK-LABEL: llvm.func @spelled(
  // CHECK-NEXT: llvm.call_intrinsic "llvm.sqrt"(%arg0)
  // CHECK-NEXT: llvm.call_intrinsic "llvm.floor"(%arg0)
  // CHECK-NEXT: llvm.call @fmodf(%arg0, %arg0)
  // CHECK-NEXT: llvm.call_intrinsic "llvm.sin"(%arg0) {{.*}}afn
  // CHECK-NEXT: llvm.call @erf(%arg1)
  llvm.func @spelled(%x: f32, %y: f64) {
    %0 = llvm.intr.sqrt(%x) : (f32) -> f32
    %1 = llvm.call @floorf(%x) : (f32) -> f32
    %2 = llvm.frem %x, %x : f32
    %3 = llvm.intr.sin(%x) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32
    %4 = llvm.call @erf(%y) : (f64) -> f64
    llvm.return
  }

  // The user's own function keeps its meaning, whatever it is called.
  llvm.func internal @ceil(%x: f64) -> f64 {
    llvm.return %x : f64
  }
  // CHECK-LABEL: llvm.func @own_function(
  // CHECK-NEXT: llvm.call @ceil(
  llvm.func @own_function(%x: f64) {
    %0 = llvm.call @ceil(%x) : (f64) -> f64
    llvm.return
  }
}

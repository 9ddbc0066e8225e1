// RUN: forsyde-opt %s --convert-libm-to-libdevice | FileCheck %s

gpu.module @kernels {
  llvm.func @erf(f64) -> f64
  llvm.func @floorf(f32) -> f32

  // CHECK-LABEL: llvm.func @exact(
  // CHECK-NEXT: llvm.call_intrinsic "llvm.sqrt"(%arg0)
  // CHECK-NEXT: llvm.call_intrinsic "llvm.floor"(%arg0)
  // CHECK-NEXT: llvm.call @__nv_fmodf(%arg0, %arg0)
  llvm.func @exact(%x: f32) {
    %0 = llvm.intr.sqrt(%x) : (f32) -> f32
    %1 = llvm.call @floorf(%x) : (f32) -> f32
    %2 = llvm.frem %x, %x : f32
    llvm.return
  }

  // CHECK-LABEL: llvm.func @library(
  // CHECK-NEXT: llvm.call @__nv_tanhf(%arg0)
  // CHECK-NEXT: llvm.call @__nv_sin(%arg1)
  // CHECK-NEXT: llvm.call @__nv_erf(%arg1)
  // CHECK-NEXT: llvm.call @__nv_llroundf(%arg0) : (f32) -> i64
  llvm.func @library(%x: f32, %y: f64) {
    %0 = llvm.intr.tanh(%x) : (f32) -> f32
    %1 = llvm.intr.sin(%y) : (f64) -> f64
    %2 = llvm.call @erf(%y) : (f64) -> f64
    %3 = llvm.intr.lround(%x) : (f32) -> i64
    llvm.return
  }

  // Only some functions have a fast form, and only for float.
  // CHECK-LABEL: llvm.func @fast(
  // CHECK-NEXT: llvm.call @__nv_fast_sinf(
  // CHECK-NEXT: llvm.call @__nv_sin(
  // CHECK-NEXT: llvm.call @__nv_powf(
  llvm.func @fast(%x: f32, %y: f64) {
    %0 = llvm.intr.sin(%x) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32
    %1 = llvm.intr.sin(%y) {fastmathFlags = #llvm.fastmath<afn>} : (f64) -> f64
    %2 = llvm.intr.pow(%x, %x) {fastmathFlags = #llvm.fastmath<afn>}
        : (f32, f32) -> f32
    llvm.return
  }

  // CHECK-LABEL: llvm.func @returns_one_half(
  // CHECK: %[[SLOT:.*]] = llvm.alloca %{{.*}} x i32
  // CHECK: %[[FRACTION:.*]] = llvm.call @__nv_frexpf(%arg0, %[[SLOT]])
  // CHECK: %[[EXPONENT:.*]] = llvm.load %[[SLOT]]
  // CHECK: llvm.insertvalue %[[FRACTION]], %{{.*}}[0]
  // CHECK: llvm.insertvalue %[[EXPONENT]], %{{.*}}[1]
  llvm.func @returns_one_half(%x: f32) {
    %0 = llvm.intr.frexp(%x) : (f32) -> !llvm.struct<(f32, i32)>
    llvm.return
  }

  // CHECK-LABEL: llvm.func @returns_neither_half(
  // CHECK: llvm.call @__nv_sincos(%arg0, %[[S:.*]], %[[C:.*]]) : {{.*}} -> ()
  // CHECK: %[[SINE:.*]] = llvm.load %[[S]]
  // CHECK: %[[COSINE:.*]] = llvm.load %[[C]]
  // CHECK: llvm.insertvalue %[[SINE]], %{{.*}}[0]
  // CHECK: llvm.insertvalue %[[COSINE]], %{{.*}}[1]
  llvm.func @returns_neither_half(%x: f64) {
    %0 = llvm.intr.sincos(%x) : (f64) -> !llvm.struct<(f64, f64)>
    llvm.return
  }

  // The user's own function keeps its meaning, whatever it is called.
  llvm.func internal @cbrt(%x: f64) -> f64 {
    llvm.return %x : f64
  }
  // CHECK-LABEL: llvm.func @own_function(
  // CHECK-NEXT: llvm.call @cbrt(
  llvm.func @own_function(%x: f64) {
    %0 = llvm.call @cbrt(%x) : (f64) -> f64
    llvm.return
  }
}

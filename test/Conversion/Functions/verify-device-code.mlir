// RUN: forsyde-opt %s --forsyde-verify-device-code --verify-diagnostics

gpu.module @kernels {
  llvm.func @rand() -> i32
  llvm.func @cosf(f32) -> f32
  llvm.func @erf(i32) -> i32
  llvm.mlir.global internal @count(0 : i32) : i32
  llvm.mlir.global internal constant @table(dense<1> : tensor<4xi32>)
      : !llvm.array<4 x i32>

  llvm.func @accepted(%x: f32, %i: i32) {
    %0 = llvm.call @cosf(%x) : (f32) -> f32
    %1 = llvm.intr.smax(%i, %i) : (i32, i32) -> i32
    %2 = llvm.mlir.addressof @table : !llvm.ptr
    llvm.return
  }

  // expected-note @below {{in 'long_double', which a process calls as 'portable' rather than 'host'}}
  llvm.func @long_double(%x: f64) {
    // expected-error @below {{a GPU cannot use 'long double'}}
    %0 = llvm.fpext %x : f64 to f80
    llvm.return
  }

  // expected-note @below {{in 'wide_integer'}}
  llvm.func @wide_integer(%x: i128) {
    // expected-error @below {{a GPU cannot convert between floating point and 128-bit integers}}
    %0 = llvm.sitofp %x : i128 to f64
    llvm.return
  }

  // expected-note @below {{in 'unknown_function'}}
  llvm.func @unknown_function() {
    // expected-error @below {{a GPU cannot call 'rand'}}
    %0 = llvm.call @rand() : () -> i32
    llvm.return
  }

  // expected-note @below {{in 'unknown_intrinsic'}}
  llvm.func @unknown_intrinsic() {
    // expected-error @below {{a GPU cannot call 'llvm.x86.sse2.pause'}}
    llvm.call_intrinsic "llvm.x86.sse2.pause"() : () -> ()
    llvm.return
  }

  // expected-note @below {{in 'vector_math'}}
  llvm.func @vector_math(%x: vector<2xf32>) {
    // expected-error @below {{a GPU cannot call 'llvm.sin' on anything but a float or a double}}
    %0 = llvm.intr.sin(%x) : (vector<2xf32>) -> vector<2xf32>
    llvm.return
  }

  // expected-note @below {{in 'wrong_declaration'}}
  llvm.func @wrong_declaration(%i: i32) {
    // expected-error @below {{a GPU cannot call 'erf' on anything but a float or a double}}
    %0 = llvm.call @erf(%i) : (i32) -> i32
    llvm.return
  }

  // expected-note @below {{in 'function_pointer'}}
  llvm.func @function_pointer() {
    // expected-error @below {{a GPU cannot take the address of 'cosf'}}
    %0 = llvm.mlir.addressof @cosf : !llvm.ptr
    llvm.return
  }

  // expected-note @below {{in 'static_variable'}}
  llvm.func @static_variable() {
    // expected-error @below {{a GPU cannot use the variable 'count'}}
    %0 = llvm.mlir.addressof @count : !llvm.ptr
    llvm.return
  }

  // expected-note @below {{in 'assembly'}}
  llvm.func @assembly() {
    // expected-error @below {{a GPU cannot run inline assembly}}
    llvm.inline_asm "nop", "" : () -> ()
    llvm.return
  }
}

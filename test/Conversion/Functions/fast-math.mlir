// RUN: forsyde-opt %s --forsyde-enable-fast-math | FileCheck %s

// Infinities and NaNs keep their meaning, and integer ops have no such flags.
// CHECK-LABEL: llvm.func @flags(
// CHECK-NEXT: llvm.fmul {{.*}}<nsz, arcp, contract, afn, reassoc>
// CHECK-NEXT: llvm.intr.sin{{.*}}<nsz, arcp, contract, afn, reassoc>
// CHECK-NEXT: llvm.select %arg1, %arg2, %arg2 : i1, i32
llvm.func @flags(%x: f32, %c: i1, %i: i32) {
  %0 = llvm.fmul %x, %x : f32
  %1 = llvm.intr.sin(%0) : (f32) -> f32
  %2 = llvm.select %c, %i, %i : i1, i32
  llvm.return
}

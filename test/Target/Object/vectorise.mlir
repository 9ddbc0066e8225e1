// RUN: forsyde compile %s --name=m --emit=llvm -o %t.ll
// RUN: FileCheck %s --input-file=%t.ll --implicit-check-not=@llvm.fm

// The function is inlined and its loop vectorised for each kind of processor,
// without fusing its product and sum.
// CHECK: @{{.*}}ptx = hidden {{.*}}.visible .entry
// CHECK: define {{.*}}.loops(
// CHECK: fmul <4 x float>
// CHECK: fadd <4 x float>
// CHECK: define hidden
// CHECK: @__cpu_model
// CHECK: define {{.*}}.loops.avx512(
// CHECK: fmul <16 x float>
// CHECK: fadd <16 x float>
// CHECK: define {{.*}}.loops.avx2(
// CHECK: fmul <8 x float>
// CHECK: fadd <8 x float>
func.func private @f(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  %1 = arith.addf %0, %x : f32
  return %1 : f32
}

!s = !forsyde.signal<f32>
forsyde.network @m(%x: !s {forsyde.port = #forsyde.port<"x">})
    -> (!s {forsyde.port = #forsyde.port<"y">}) {
  %y = forsyde.mapSY "f" (%x) : (!s) -> !s {
  ^bb0(%a: f32):
    %b = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %b : f32
  }
  forsyde.output %y : !s
}

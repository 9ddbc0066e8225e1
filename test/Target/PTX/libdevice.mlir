// REQUIRES: libdevice
// RUN: forsyde-translate --forsyde-to-ptx %s -o %t.ptx
// RUN: FileCheck %s --input-file=%t.ptx --implicit-check-not="{{.extern|__nv_}}"
// RUN: %if ptxas %{ %ptxas -arch=sm_75 %t.ptx -o %t.cubin %}

// RUN: env CUDA_HOME=%t.missing not forsyde-translate --forsyde-to-ptx %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSING
// MISSING: error: '{{hypotf|tanhf}}' needs libdevice on a GPU, but no CUDA toolkit was found

// RUN: mkdir -p %t.broken/nvvm/libdevice
// RUN: echo text > %t.broken/nvvm/libdevice/libdevice.10.bc
// RUN: env CUDA_HOME=%t.broken not forsyde-translate --forsyde-to-ptx %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BROKEN
// BROKEN: error: cannot read {{.*}}libdevice.10.bc

// The square root inside hypotf is the exact one, as it is under nvcc.
// CHECK: .visible .entry
// CHECK-NOT: sqrt.approx
// CHECK: sqrt.rn.f32
// CHECK: ex2.approx
llvm.func @hypotf(f32, f32) -> f32
llvm.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  %x = llvm.load %in : !llvm.ptr -> f32
  %one = arith.constant 1.0 : f32
  %0 = llvm.call @hypotf(%x, %one) : (f32, f32) -> f32
  %1 = math.tanh %0 : f32
  llvm.store %1, %out : f32, !llvm.ptr
  llvm.return
}

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<f32> {port = #forsyde.port<"y">}
plan.kernel @k device parallel [1] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index,
     %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  %in = plan.piece %x : <f32> -> <f32>
  %out = plan.piece %y : <f32> -> <f32>
  plan.call @f(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}
plan.program "library" {
  plan.launch @k
}

// RUN: forsyde-translate --forsyde-to-ptx %s -o %t.ptx
// RUN: FileCheck %s --input-file=%t.ptx \
// RUN:   --implicit-check-not="{{\.extern|approx|ftz|(add|sub|mul)\.f32}}"
// RUN: %if ptxas %{ %ptxas -arch=sm_75 %t.ptx -o %t.cubin %}

// The library is inlined. Each of its operations names its rounding, so ptxas
// fuses none of them.
// CHECK: .visible .entry
// CHECK: sqrt.rn.f32
// CHECK: fma.rn.f32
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
plan.kernel @k device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %in = plan.view %x[%tick] : <f32> -> <f32>
    %out = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @f(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "library" on gpu {
  plan.launch @k
}

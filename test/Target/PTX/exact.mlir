// RUN: forsyde-translate --forsyde-to-ptx %s -o %t.ptx
// RUN: FileCheck %s --input-file=%t.ptx \
// RUN:   --implicit-check-not="{{approx|ftz|call|.func|local}}"
// RUN: %if ptxas %{ %ptxas -arch=sm_75 %t.ptx -o %t.cubin %}
// RUN: %if ptxas %{ %ptxas -arch=sm_90 %t.ptx -o %t.cubin %}

// An explicit `.rn` also stops ptxas from fusing the first two.
// CHECK: .version 7.3
// CHECK: .target sm_75
// CHECK: .visible .entry {{.*}}exact{{.*}}k(
// CHECK: mul.rn.f32
// CHECK-NOT: fma
// CHECK: add.rn.f32
// CHECK: sqrt.rn.f32
// CHECK: div.rn.f32
// CHECK: cvt.rmi.f32.f32
// CHECK: fma.rn.f32
llvm.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  %x = llvm.load %in : !llvm.ptr -> f32
  %0 = arith.mulf %x, %x : f32
  %1 = arith.addf %0, %x : f32
  %2 = math.sqrt %1 : f32
  %3 = arith.divf %2, %x : f32
  %4 = math.floor %3 : f32
  %5 = math.fma %4, %x, %x : f32
  llvm.store %5, %out : f32, !llvm.ptr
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
plan.program "exact" on gpu {
  plan.launch @k
}

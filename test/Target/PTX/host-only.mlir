// A plan without a device kernel has no PTX, whatever its functions call.
// RUN: forsyde-translate --forsyde-to-ptx %s | count 0

llvm.func @rand() -> i32
llvm.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  %0 = llvm.call @rand() : () -> i32
  llvm.store %0, %out : i32, !llvm.ptr
  llvm.return
}

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<f32> {port = #forsyde.port<"y">}
plan.kernel @k serial reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %in = plan.view %x[%tick] : <f32> -> <f32>
    %out = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @f(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "host" on gpu {
  plan.launch @k
}

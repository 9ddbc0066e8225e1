// RUN: forsyde-opt %s | forsyde-opt | FileCheck %s

llvm.func @f(!llvm.ptr, !llvm.ptr)

// CHECK: plan.buffer @x input : !forsyde.signal<4xi32> {port = #forsyde.port<"x">}
plan.buffer @x input : !forsyde.signal<4xi32> {port = #forsyde.port<"x">}
plan.buffer @y scratch : !forsyde.signal<4xi32>
plan.buffer @other scratch : !forsyde.signal<4xi32>
plan.buffer @active scratch : !forsyde.signal<i8>
plan.buffer @round counter : !forsyde.signal<i32>
plan.buffer @z state : !forsyde.signal<4xi32> {initial = dense<0> : tensor<4xi32>}
// CHECK: plan.buffer @z_next next of @z : !forsyde.signal<4xi32>
plan.buffer @z_next next of @z : !forsyde.signal<4xi32>

// CHECK: plan.kernel @k device lanes [4] reads [@x, @z] writes [@y, @z_next]
plan.kernel @k device lanes [4] reads [@x, @z] writes [@y, @z_next] {
// CHECK-NEXT: ^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4xi32>
^bb0(%t: index, %l: index, %n: index, %a: !plan.ref<4xi32>,
     %s: !plan.ref<4xi32>, %b: !plan.ref<4xi32>, %next: !plan.ref<4xi32>):
  // CHECK-NEXT: plan.carry %z to %z_next : <4xi32> -> <i32>
  %state = plan.carry %s to %next : <4xi32> -> <i32>
  // CHECK-NEXT: plan.piece %y : <4xi32> -> <i32>
  %to = plan.piece %b : <4xi32> -> <i32>
  // CHECK-NEXT: plan.slice %x[%lane] : <4xi32> -> <i32>
  %from = plan.slice %a[%l] : <4xi32> -> <i32>
  %own = plan.local : <i32>
  plan.zero %own : <i32>
  %value = plan.load %from : <i32>
  plan.store %value to %own : <i32>
  // CHECK: plan.call @f(%{{.*}}) -> (%{{.*}}) : (!plan.ref<i32>) -> !plan.ref<i32>
  plan.call @f(%state) -> (%to) : (!plan.ref<i32>) -> !plan.ref<i32>
  plan.copy %own to %state : <i32>
}

// CHECK: plan.program "model" on gpu {
// CHECK-NEXT: plan.each_tick {
// CHECK-NEXT: plan.repeat 3 counter @round while @active {
// CHECK-NEXT: plan.launch @k
// CHECK-NEXT: plan.swap @y, @other
plan.program "model" on gpu {
  plan.each_tick {
    plan.repeat 3 counter @round while @active {
      plan.launch @k
      plan.swap @y, @other
    }
  }
}

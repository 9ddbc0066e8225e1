// RUN: sed s/MIDDLE/i8/g %s | forsyde-opt --plan-fuse | FileCheck %s
// RUN: sed s/MIDDLE/f64/g %s | forsyde-opt --plan-fuse \
// RUN:   | FileCheck %s --check-prefix=WIDE

// An expensive map is followed by a cheap one, and that by a window. One of the
// two has to be stored, and it is the one with the narrower result.

!s = !forsyde.signal<10000xf32>
!m = !forsyde.signal<10000xMIDDLE>
#own = #plan.access<(t, i) -> (t, i) of [10000]>
#window = #plan.access<(t, i)[k] -> (t, i + k - 1) of [10000] window [3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-NOT: plan.stored
// CHECK: plan.map "cheap" {{.*}}"otherwise an earlier signal of more bytes would be stored"
// WIDE: plan.map "expensive" {{.*}}plan.stored
// WIDE-NOT: plan.stored
// WIDE: plan.map "window"
plan.program "m" on gpu {
  %x = plan.source @x : !s
  %expensive = plan.map "expensive" [10000] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %cheap = plan.map "cheap" [10000] (%expensive) [#own] : (!s) -> !m {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> MIDDLE
    forsyde.yield %r : MIDDLE
  }
  %window = plan.map "window" [10000] (%cheap) [#window] : (!m) -> !s {
  ^bb0(%a: tensor<3xMIDDLE>):
    %r = forsyde.call @f(%a) : (tensor<3xMIDDLE>) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %window to @y : !s
}

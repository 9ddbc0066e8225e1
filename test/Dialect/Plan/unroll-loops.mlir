// RUN: forsyde-opt %s --plan-unroll-loops=max-iterations=6 | FileCheck %s
// RUN: forsyde-opt %s --plan-unroll-loops=max-iterations=3 \
// RUN:   | FileCheck %s --check-prefix=THREE
// RUN: forsyde-opt %s --plan-unroll-loops=byte-work=0 \
// RUN:   | FileCheck %s --check-prefix=NONE
// RUN: forsyde-opt %s --plan-unroll-loops=max-time-ratio=0.1 \
// RUN:   | FileCheck %s --check-prefix=NONE

// NONE-NOT: ends_iteration
// NONE: plan.loop "stencil" {{.*}}count = 100

#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [1000, 1000] window [3, 3] clamp>
#wide = #plan.access<(t, i, j)[k, l] -> (t, i + k - 9, j + l - 9)
                     of [1000, 1000] window [19, 19] clamp>
#turn = #plan.access<(t, i, j) -> (t, j, i) of [1000, 1000]>
#whole = #plan.access<(t, i, j) -> (t) of []>
!n = !forsyde.signal<i32>
!big = !forsyde.signal<1000000xf32>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !big {port = #forsyde.port<"x">}
plan.buffer @y output : !big {port = #forsyde.port<"y">}

plan.program "m" on gpu {
  %x = plan.source @x : !big

  // 100 iterations are 4, then 15 times 6, then 6.
  // CHECK-COUNT-4: plan.map "step" {{.*}}{ends_iteration}
  // CHECK-NOT: plan.map
  // CHECK: plan.loop "stencil" {{.*}}{count = 15
  // CHECK-COUNT-6: plan.map "step" {{.*}}{ends_iteration}
  // CHECK-NOT: plan.map
  // CHECK: plan.yield
  // CHECK-COUNT-5: plan.map "step" {{.*}}{ends_iteration}
  // CHECK: %[[LAST:.*]] = plan.map "step" {{.*}}{ends_iteration}
  // CHECK: plan.sink %[[LAST]]
  // They are also 1, then 32 times 3, then 3.
  // THREE: plan.loop "stencil" {{.*}}{count = 32
  %stencil = plan.loop "stencil" (%x) feeds [0] {count = 100} : (!big) -> !big {
  ^bb0(%round: !n, %old: !big):
    %step = plan.map "step" [1000, 1000] (%old) [#window] : (!big) -> !big {
    ^bb0(%a: tensor<9xf32>):
      %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
      forsyde.yield %r : f32
    }
    %new = plan.extract "new" %step : !big -> !big
    plan.yield %new : !big
  }
  plan.sink %stencil to @y : !big

  // Wide windows would leave little of a tile but its halo.
  // CHECK-NOT: ends_iteration
  // CHECK: plan.loop "wide" {{.*}}{count = 100
  %wide = plan.loop "wide" (%x) feeds [0] {count = 100} : (!big) -> !big {
  ^bb0(%round: !n, %old: !big):
    %step = plan.map "step" [1000, 1000] (%old) [#wide] : (!big) -> !big {
    ^bb0(%a: tensor<361xf32>):
      %r = forsyde.call @f(%a) : (tensor<361xf32>) -> f32
      forsyde.yield %r : f32
    }
    %new = plan.extract "new" %step : !big -> !big
    plan.yield %new : !big
  }
  // An expensive body gains less than its halos cost.
  // CHECK: plan.loop "expensive" {{.*}}{count = 100
  %expensive = plan.loop "expensive" (%x) feeds [0] {count = 100} : (!big) -> !big {
  ^bb0(%round: !n, %old: !big):
    %step = plan.map "step" [1000, 1000] (%old) [#window] : (!big) -> !big {
    ^bb0(%a: tensor<9xf32>):
      %r = forsyde.call @slow(%a) : (tensor<9xf32>) -> f32
      forsyde.yield %r : f32
    }
    %new = plan.extract "new" %step : !big -> !big
    plan.yield %new : !big
  }
  // No halo holds what a transposition reads.
  // CHECK: plan.loop "turning" {{.*}}{count = 100
  %turning = plan.loop "turning" (%x) feeds [0] {count = 100} : (!big) -> !big {
  ^bb0(%round: !n, %old: !big):
    %step = plan.map "step" [1000, 1000] (%old) [#turn] : (!big) -> !big {
    ^bb0(%a: f32):
      %r = forsyde.call @f(%a) : (f32) -> f32
      forsyde.yield %r : f32
    }
    %new = plan.extract "new" %step : !big -> !big
    plan.yield %new : !big
  }
  // The copies would all see the same number of the round.
  // CHECK: plan.loop "counting" {{.*}}{count = 100
  %counting = plan.loop "counting" (%x) feeds [0] {count = 100} : (!big) -> !big {
  ^bb0(%round: !n, %old: !big):
    %step = plan.map "step" [1000, 1000] (%old, %round) [#window, #whole]
        : (!big, !n) -> !big {
    ^bb0(%a: tensor<9xf32>, %b: i32):
      %r = forsyde.call @g(%a, %b) : (tensor<9xf32>, i32) -> f32
      forsyde.yield %r : f32
    }
    %new = plan.extract "new" %step : !big -> !big
    plan.yield %new : !big
  }
}

// RUN: forsyde-opt %s --plan-expand-folds --mlir-print-local-scope \
// RUN:   | FileCheck %s

!s = !forsyde.signal<19200xf32>
!r = !forsyde.signal<64xf32>
llvm.func @add(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr)
llvm.func @same(%x: !llvm.ptr, %y: !llvm.ptr) {
  %0 = llvm.load %x : !llvm.ptr -> f32
  llvm.store %0, %y : f32, !llvm.ptr
  llvm.return
}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

plan.program "m" on gpu {
  %x = plan.source @x : !s
  %t = plan.map "t" [64, 300] (%x)
      [#plan.access<(t, i, j) -> (t, j, i) of [300, 64]>] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @g(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }

  // The map gets the axes of its input, and tiles take 32 columns side by side.
  // CHECK: %[[T:.*]] = plan.map "t" [300, 64] {{.*}} -> (d0, d1, d2) of [300, 64]
  // CHECK: plan.reduce "sums" (%[[T]]) {batch = 32 : i64, inner = 64 : i64, leaf = 4 : i64, length = 300 : i64, run = 128 : i64,
  // CHECK: plan.reduce "sums" {{.*}}{inner = 64 : i64, length = 3 : i64, run = 3 : i64}
  %sums = plan.reduce "sums" (%t)
      {associative, length = 300, run = 300} : (!s) -> !r {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.reduce "ordered" {{.*}}{batch = 32 : i64, inner = 64 : i64, leaf = 300 : i64, length = 300 : i64, run = 300 : i64,
  %ordered = plan.reduce "ordered" (%t)
      {length = 300, run = 300} : (!s) -> !r {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }

  // A scan of columns goes up the tree and down again. Its readers get the axes
  // that they expect, but one that only transposes back is dropped.
  // CHECK: plan.reduce "scan" {{.*}}inner = 64 : i64, leaf = 4
  // CHECK: %[[EARLIER:.*]] = plan.scan "scan" {{.*}}{exclusive, inner = 64
  // CHECK: %[[SCAN:.*]] = plan.scan "scan" (%{{.*}}, %[[EARLIER]]) {batch = 32
  // CHECK: %[[RESTORED:.*]] = plan.map "scan" [64, 300] (%[[SCAN]]) {{.*}} -> (d0, d2, d1) of [300, 64]
  // CHECK: plan.map "computes" [300, 64] (%[[RESTORED]])
  // CHECK-NOT: "back"
  // CHECK: plan.sink %[[SCAN]]
  %scan = plan.scan "scan" (%t)
      {associative, length = 300, run = 300} : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %computes = plan.map "computes" [300, 64] (%scan)
      [#plan.access<(t, i, j) -> (t, j, i) of [64, 300]>] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @g(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %back = plan.map "back" [300, 64] (%scan)
      [#plan.access<(t, i, j) -> (t, j, i) of [64, 300]>] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @same(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %back to @y : !s

  // Here one input lies either way, so nothing is gained.
  // CHECK: plan.reduce "mixed" {{.*}}{batch = 8 : i64, length = 300 : i64,
  %both = plan.map "both" [64, 300] (%t, %x)
      [#plan.access<(t, i, j) -> (t, i, j) of [64, 300]>,
       #plan.access<(t, i, j) -> (t, i, j) of [64, 300]>] : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %mixed = plan.reduce "mixed" (%both)
      {associative, length = 300, run = 300} : (!s) -> !r {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
}

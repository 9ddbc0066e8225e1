// RUN: forsyde-opt %s --plan-expand-folds | FileCheck %s
// RUN: forsyde-opt %s --plan-expand-folds='workgroup=256 scan-workgroup=32' \
// RUN:   | FileCheck %s --check-prefix=THREADS

// A leaf is four floats, and a tile 1,024 leaves. docs/numbers.md has the tree.

!r = !forsyde.signal<100xf32>
!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
!f = !forsyde.signal<f32>
!h = !forsyde.signal<8xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @min(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                                 update = min>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @at input : !i {port = #forsyde.port<"at">}
plan.buffer @base input : !h {port = #forsyde.port<"base">}
plan.buffer @y output : !f {port = #forsyde.port<"y">}
llvm.func @other(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0]>}

plan.program "m" on gpu {
  %x = plan.source @x : !s
  %at = plan.source @at : !i
  %base = plan.source @base : !h

  // CHECK: %[[TILES:.*]] = plan.reduce "long" {{.*}}{length = 10000 : i64, run = 4096 : i64, workgroup = 128 : i64}{{.*}} -> !forsyde.signal<3xf32>
  // CHECK: %[[SUM:.*]] = plan.reduce "long" (%[[TILES]]) {length = 3 : i64, run = 3 : i64}
  // CHECK: plan.sink %[[SUM]]
  // THREADS: plan.reduce "long" {{.*}}run = 4096 : i64, workgroup = 256
  %long = plan.reduce "long" (%x) {associative, length = 10000, run = 10000}
      : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %long to @y : !f
  // Rows that would not keep a workgroup busy share a tile.
  // CHECK: plan.reduce "short" {{.*}}{batch = 25 : i64, length = 100 : i64, run = 4096 : i64, workgroup = 128 : i64}{{.*}} -> !forsyde.signal<100xf32>
  %short = plan.reduce "short" (%x) {associative, length = 100, run = 100}
      : (!s) -> !r {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // Rows that must not use shared memory get a stage for each level.
  // CHECK: plan.reduce "global" {{.*}}length = 10000 : i64, run = 4 : i64}
  // CHECK: plan.reduce "global" {{.*}}length = 2500 : i64, run = 32 : i64}
  // CHECK: plan.reduce "global" {{.*}}length = 79 : i64, run = 32 : i64}
  // CHECK: plan.reduce "global" {{.*}}length = 3 : i64, run = 3 : i64}
  %global = plan.reduce "global" (%x)
      {associative, length = 10000, run = 10000, forsyde.memory = "global"}
      : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // A fold that must keep its order stays whole.
  // CHECK: plan.reduce "ordered" {{.*}}{length = 10000 : i64, run = 10000 : i64}
  %ordered = plan.reduce "ordered" (%x) {length = 10000, run = 10000}
      : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }

  // The three tiles of a long scan each get a slot for look-back.
  // CHECK: plan.splat "look_back" dense<0> : tensor<3xi64>
  // CHECK: %[[SLOTS:.*]] = plan.extract
  // CHECK: plan.scan "look_back" (%{{.*}}, %[[SLOTS]]) {length = 10000 : i64, run = 4096 : i64, workgroup = 64 : i64}
  // THREADS: plan.scan "look_back" {{.*}}run = 4096 : i64, workgroup = 32
  %look_back = plan.scan "look_back" (%x)
      {associative, length = 10000, run = 10000} : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // Rows that fit a tile wait for nothing.
  // CHECK: plan.scan "rows" (%{{[0-9]+}}) {length = 1000 : i64, run = 4096 : i64, workgroup = 64 : i64}
  %rows = plan.scan "rows" (%x) {associative, length = 1000, run = 1000}
      : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // Without tiles, rows go up the tree and down again.
  // CHECK: %[[LEAVES:.*]] = plan.reduce "levels" {{.*}}length = 100 : i64, run = 4 : i64}
  // CHECK: %[[EARLIER:.*]] = plan.scan "levels" (%[[LEAVES]]) {exclusive, {{.*}}length = 25 : i64, run = 25 : i64}
  // CHECK: plan.scan "levels" (%{{.*}}, %[[EARLIER]]) {{.*}}length = 100 : i64, run = 4 : i64}
  %levels = plan.scan "levels" (%x)
      {associative, length = 100, run = 100, forsyde.memory = "global"}
      : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.scan "strict" {{.*}}{length = 10000 : i64, run = 10000 : i64}
  %strict = plan.scan "strict" (%x) {length = 10000, run = 10000} : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }

  // Each of forty runs has eight bins of its own.
  // CHECK: plan.scatter "histogram" {{.*}}{batch = 32 : i64, run = 256 : i64, workgroup = 128 : i64}{{.*}} -> (!forsyde.signal<320xf32>, !forsyde.signal<320xi8>)
  // CHECK: plan.merge "histogram"
  %histogram = plan.scatter "histogram" (%at, %x, %base)
      {associative, run = 10000} : (!i, !s, !h) -> !h {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // The least of some integers is the same in any order, so a copy of the base
  // is updated in place.
  // CHECK: %[[BINS:.*]] = plan.extract "least"
  // CHECK: plan.scatter "least" ({{.*}}, %[[BINS]]) {direct, run = 2048 : i64, workgroup = 128 : i64}
  %least = plan.scatter "least" (%at, %at, %at) {run = 10000}
      : (!i, !i, !i) -> !i {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @min(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // Any other function gets its values in order, in one run.
  // CHECK: plan.scatter "unknown" {{.*}}{parts = 78 : i64, run = 10000 : i64, workgroup = 128 : i64}
  %unknown = plan.scatter "unknown" (%at, %at, %at) {run = 10000}
      : (!i, !i, !i) -> !i {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @other(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
}

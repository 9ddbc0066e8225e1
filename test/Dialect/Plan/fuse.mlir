// RUN: forsyde-opt %s --split-input-file --plan-fuse | FileCheck %s
// RUN: forsyde-opt %s --split-input-file \
// RUN:   --plan-fuse='max-waste=10000 min-tile-reads=10 cheap-work=2000' \
// RUN:   | FileCheck %s --check-prefix=EAGER
// RUN: forsyde-opt %s --split-input-file \
// RUN:   --plan-fuse='max-repeated-code=8 wide-lanes=20000' \
// RUN:   | FileCheck %s --check-prefix=WARY
// RUN: forsyde-opt %s --split-input-file --plan-fuse='cheap-work=2000 min-lanes=1' \
// RUN:   | FileCheck %s --check-prefix=LANES

// A stage without a `plan.step` is computed where it is read.

// A cheap map is repeated for each point of a window, and a map after the
// window joins it. That one writes the output, so the copy is dropped.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
#flat = #plan.access<(t, i) -> (t, i) of [10000]>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "around_window"
// CHECK-NOT: plan.step
// CHECK: %[[AFTER:.*]] = plan.map "after" {{.*}}<number = 0, schedule = parallel, lanes = 10000>, plan.stored = array<i64: 0>}
// CHECK-NOT: plan.extract
// CHECK: plan.sink %[[AFTER]]
// WARY: plan.map "before" {{.*}}"its reader would hold too many copies of its code"
plan.program "around_window" on gpu {
  %x = plan.source @x : !s
  %before = plan.map "before" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %window = plan.map "window" [100, 100] (%before) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %after = plan.map "after" [10000] (%window) [#flat] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %after : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// An expensive one is stored instead.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "expensive"
// CHECK: plan.map "before" {{.*}}number = 0{{.*}}plan.why_stored = "computing it again for each read
// CHECK: plan.map "window" {{.*}}number = 1
// EAGER-LABEL: plan.program "expensive"
// EAGER-NOT: plan.step
// EAGER: plan.map "window"
plan.program "expensive" on gpu {
  %x = plan.source @x : !s
  %before = plan.map "before" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %window = plan.map "window" [100, 100] (%before) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %window : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// A CPU stores even a cheap one, which `plan-tile` then computes once.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "for_tile"
// CHECK: plan.map "before" {{.*}}plan.stored
// EAGER-LABEL: plan.program "for_tile"
// EAGER-NOT: plan.step
// EAGER: plan.map "window"
plan.program "for_tile" on cpu {
  %x = plan.source @x : !s
  %before = plan.map "before" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %window = plan.map "window" [100, 100] (%before) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %window : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// Repeated work is capped along a chain. A window is a call and nine reads, so
// eight more evaluations cost 152 operations.

!s = !forsyde.signal<10000xf32>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "windows"
// CHECK-NOT: plan.step
// CHECK: plan.map "w2" {{.*}}number = 0
// CHECK-NOT: plan.step
// CHECK: plan.map "w4" {{.*}}number = 1
plan.program "windows" on gpu {
  %x = plan.source @x : !s
  %w1 = plan.map "w1" [100, 100] (%x) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %w2 = plan.map "w2" [100, 100] (%w1) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %w3 = plan.map "w3" [100, 100] (%w2) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %w4 = plan.map "w4" [100, 100] (%w3) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %w4 : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// A transposition is stored before a window, whose every point would be strided.

!s = !forsyde.signal<10000xf32>
#turn = #plan.access<(t, i, j) -> (t, j, i) of [100, 100]>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "corner"
// CHECK: plan.map "turn" {{.*}}plan.stored
plan.program "corner" on gpu {
  %x = plan.source @x : !s
  %turn = plan.map "turn" [100, 100] (%x) [#turn] : (!s) -> !s {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
  %smooth = plan.map "smooth" [100, 100] (%turn) [#window] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %smooth : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// Long columns are transposed once, rather than gathered by each lane.

!t = !forsyde.signal<90000xf32>
#turn = #plan.access<(t, i, j) -> (t, j, i) of [300, 300]>
#rows = #plan.access<(t, i, j) -> (t, j) of [300]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !t {port = #forsyde.port<"x">}
plan.buffer @y output : !t {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "columns"
// CHECK: plan.map "turn" {{.*}}"each lane of its reader takes much of it"
plan.program "columns" on gpu {
  %x = plan.source @x : !t
  %turn = plan.map "turn" [300, 300] (%x) [#turn] : (!t) -> !t {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
  %product = plan.map "product" [300, 300] (%turn) [#rows] : (!t) -> !t {
  ^bb0(%a: tensor<300xf32>):
    %r = forsyde.call @f(%a) : (tensor<300xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %product : !t -> !t
  plan.sink %y to @y : !t
}

// -----

// Both sides of a diamond, and both outputs, share one kernel.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}
plan.buffer @z output : !s {port = #forsyde.port<"z">}

// CHECK-LABEL: plan.program "diamond"
// CHECK-COUNT-2: number = 0
// CHECK-NOT: plan.step
plan.program "diamond" on gpu {
  %x = plan.source @x : !s
  %top = plan.map "top" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %side = plan.map "side" [100, 100] (%top) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %join = plan.map "join" [100, 100] (%top, %side) [#own, #own]
      : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %top : !s -> !s
  plan.sink %y to @y : !s
  %z = plan.extract "z" %join : !s -> !s
  plan.sink %z to @z : !s
}

// -----

// Neither a section's end, nor the other target, nor an effect is fused across.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "barriers"
// CHECK: plan.map "first" {{.*}}number = 0{{.*}}"the model is split into sections here"
// CHECK: plan.map "section" {{.*}}number = 1
// CHECK: plan.map "host" {{.*}}number = 2, {{.*}}host = "why">{{.*}}"its reader runs on the other target"
// CHECK: plan.map "device" {{.*}}number = 3, schedule = parallel, lanes = 10000>
// CHECK: plan.map "log" {{.*}}number = 4, schedule = serial{{.*}}"it must run exactly once
// CHECK: plan.map "last" {{.*}}number = 5
plan.program "barriers" on gpu {
  %x = plan.source @x : !s
  %first = plan.map "first" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %section = plan.map "section" split [100, 100] (%first) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %host = plan.map "host" [100, 100] (%section) [#own] {plan.host = "why"}
      : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %device = plan.map "device" [100, 100] (%host) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %log = plan.map "log" [100, 100] (%device) [#own] {plan.host = "why"}
      : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %last = plan.map "last" [100, 100] (%log) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %last : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// The parts of a zip that is stored go straight to their places.

!s = !forsyde.signal<10000xf32>
!z = !forsyde.signal<20000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !z {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "parts"
// CHECK: %[[LEFT:.*]] = plan.map "left" {{.*}}number = 0{{.*}}plan.stored
// CHECK: %[[RIGHT:.*]] = plan.map "right" {{.*}}number = 0{{.*}}plan.stored
// CHECK: plan.concat "both" (%[[LEFT]], %[[RIGHT]]) {plan.stored = array<i64: 0>}
plan.program "parts" on gpu {
  %x = plan.source @x : !s
  %left = plan.map "left" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %right = plan.map "right" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %both = plan.concat "both" (%left, %right) : (!s, !s) -> !z
  %y = plan.extract "y" %both : !z -> !z
  plan.sink %y to @y : !z
}

// -----

// An expensive map joins a fold that has threads enough, but not a single one.

!s = !forsyde.signal<10000xf32>
!f = !forsyde.signal<f32>
!z = !forsyde.signal<20000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !z {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}
plan.buffer @z output : !f {port = #forsyde.port<"z">}

// CHECK-LABEL: plan.program "folds"
// CHECK-NOT: plan.step
// CHECK: plan.reduce "pairs" {{.*}}lanes = 10000>{{.*}}plan.stored
// CHECK: plan.map "alone" {{.*}}"it would run on fewer threads in its reader"
// EAGER-LABEL: plan.program "folds"
// EAGER-NOT: fewer threads
// WARY: plan.map "joins" {{.*}}"it would run on fewer threads in its reader"
#each = #plan.access<(t, i) -> (t, i) of [20000]>
plan.program "folds" on gpu {
  %x = plan.source @x : !z
  %joins = plan.map "joins" [20000] (%x) [#each] : (!z) -> !z {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %pairs = plan.reduce "pairs" (%joins) {length = 2, run = 2} : (!z) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %pairs : !s -> !s
  plan.sink %y to @y : !s
  %alone = plan.map "alone" [20000] (%x) [#each] : (!z) -> !z {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %all = plan.reduce "all" (%alone) {length = 20000, run = 20000} : (!z) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %z = plan.extract "z" %all : !f -> !f
  plan.sink %z to @z : !f
}

// -----

// Many lanes with their own state take the maps around them along.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @state state : !s {initial = dense<0.0> : tensor<10000xf32>}
plan.buffer @next next of @state : !s
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "bank"
// CHECK-NOT: plan.step
// CHECK: plan.feedback "bank" {{.*}}number = 0, schedule = lanes, lanes = 10000>}
// CHECK: plan.map "after" {{.*}}number = 0, schedule = lanes
plan.program "bank" on gpu {
  %x = plan.source @x : !s
  %before = plan.map "before" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %bank = plan.feedback "bank" to [@next] : !s attributes {lanes = 10000} {
  ^bb0(%old: !s):
    %step = plan.map "step" [100, 100] (%before, %old) [#own, #own]
        : (!s, !s) -> !s {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %step, %step : !s, !s
  }
  %after = plan.map "after" [100, 100] (%bank) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %after : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// A single one leaves expensive maps their parallel ticks, on the GPU.

!f = !forsyde.signal<f32>
#one = #plan.access<(t, i) -> (t, i) of [1]>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @state state : !f {initial = dense<0.0> : tensor<1xf32>}
plan.buffer @next next of @state : !f
plan.buffer @x input : !f {port = #forsyde.port<"x">}
plan.buffer @y output : !f {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "narrow" on gpu
// CHECK: plan.map "before" {{.*}}number = 0, schedule = parallel, lanes = 1>
// CHECK: plan.feedback "filter" {{.*}}number = 1, schedule = lanes, lanes = 1, host = "why">
// CHECK: plan.map "after" {{.*}}number = 2, schedule = parallel, lanes = 1>
// If they count as cheap, the GPU is left idle, and the CPU gets this program.
// EAGER-LABEL: plan.program "narrow" on cpu
// EAGER-NOT: plan.program
// EAGER: plan.map "after" {{.*}}schedule = lanes, lanes = 1, host = "why">
// LANES: plan.feedback "filter" {{.*}}"its reader runs on the other target"
plan.program "narrow" on gpu {
  %x = plan.source @x : !f
  %before = plan.map "before" [1] (%x) [#one] : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %filter = plan.feedback "filter" to [@next] : !f attributes {plan.host = "why"} {
  ^bb0(%old: !f):
    %step = plan.map "step" [1] (%before, %old) [#one, #one] {plan.host = "why"}
        : (!f, !f) -> !f {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %step, %step : !f, !f
  }
  %after = plan.map "after" [1] (%filter) [#one] : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %after : !f -> !f
  plan.sink %y to @y : !f
}

// -----

// A line's reader saves its state. In a cycle, that waits for the last tick.

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @state state : !s {initial = dense<0.0> : tensor<10000xf32>}
plan.buffer @next next of @state : !s
plan.buffer @other state : !s {initial = dense<0.0> : tensor<10000xf32>}
plan.buffer @other_next next of @other : !s
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "lines"
// CHECK: plan.cycle {{.*}}number = 0
// CHECK: plan.delay_line "inner" {{.*}}number = [[LAST:[0-9]]]
// CHECK: plan.map "across" {{.*}}number = 1{{.*}}"the next tick reads it"
// CHECK: plan.delay_line "outer" {{.*}}number = [[LAST]]
// CHECK: plan.map "sum" {{.*}}number = [[LAST]]
plan.program "lines" on gpu {
  %x = plan.source @x : !s
  %cycle = plan.cycle : !s {
    %inner = plan.delay_line "inner" %across to @next : !s
    %old = plan.extract "inner" %inner {age = 1} : !s -> !s
    %across = plan.map "across" [100, 100] (%old) [#window] : (!s) -> !s {
    ^bb0(%a: tensor<9xf32>):
      %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %across : !s
  }
  %outer = plan.delay_line "outer" %x to @other_next : !s
  %late = plan.extract "outer" %outer {age = 1} : !s -> !s
  %sum = plan.map "sum" [100, 100] (%cycle, %late) [#own, #own]
      : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %y = plan.extract "y" %sum : !s -> !s
  plan.sink %y to @y : !s
}

// -----

// A loop overwrites its first value. So the copy into it stays if that value
// has another reader, and only then.

!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.program "loop"
// CHECK: %[[OWN:.*]] = plan.map "own"
// CHECK: %[[COPY:.*]] = plan.extract "second" {{.*}}plan.stored
// CHECK: plan.loop "loop" (%[[OWN]], %[[COPY]])
// CHECK: %[[STEP:.*]] = plan.map "step"
// CHECK: plan.yield %[[STEP]] :
plan.program "loop" on gpu {
  %x = plan.source @x : !s
  %own = plan.map "own" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %shared = plan.map "shared" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %first = plan.extract "first" %own : !s -> !s
  %second = plan.extract "second" %shared : !s -> !s
  %loop = plan.loop "loop" (%first, %second) feeds [0] {count = 5} : (!s, !s) -> !s {
  ^bb0(%round: !n, %old: !s, %fixed: !s):
    %step = plan.map "step" [100, 100] (%old, %shared) [#own, #own]
        : (!s, !s) -> !s {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    %new = plan.extract "new" %step : !s -> !s
    plan.yield %new : !s
  }
  %y = plan.extract "y" %loop : !s -> !s
  plan.sink %y to @y : !s
}

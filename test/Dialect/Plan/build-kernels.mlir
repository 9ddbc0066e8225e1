// RUN: forsyde-opt %s --split-input-file --verify-diagnostics \
// RUN:   --plan-assign-buffers --plan-build-kernels --cse | FileCheck %s
// RUN: not forsyde-opt %s --split-input-file --plan-build-kernels 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EARLY

// EARLY: 'plan.map' op has no buffers; run 'plan-assign-buffers'

// A stage without a step is computed into a local at each point that is read.

#all = array<i64: 0>
#pair = #plan.access<(t, i, j)[k] -> (t, i, j + k - 1) of [100, 100] window [2] mirror>
!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
llvm.func @slow(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1000, code = 10, open = false, reads = []>}
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.kernel @window device parallel reads [@x] writes [@y]
// CHECK: plan.forall ?x100x100
// CHECK: %[[J:.*]] = plan.border mirror [%j - 1, 100]
// CHECK: %[[LEFT:.*]] = plan.view %x[%tick, %i, %[[J]]] of [100, 100]
// CHECK: plan.call @slow(%[[LEFT]])
// CHECK-NOT: plan.border
// CHECK: %[[OWN:.*]] = plan.view %x[%tick, %i, %j] of [100, 100]
// CHECK: plan.call @slow(%[[OWN]])
// CHECK: %[[TO:.*]] = plan.view %y[%tick, %i, %j] of [100, 100] filled
// CHECK: plan.call @f(%{{.*}}) -> (%[[TO]]) : (!plan.ref<2xf32>)
// CHECK: plan.program "window" on gpu {
// CHECK-NEXT: plan.launch @window
// CHECK-NEXT: }
plan.program "window" on gpu {
  %x = plan.source @x : !s
  %before = plan.map "before" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %window = plan.map "window" [100, 100] (%before) [#pair]
      {plan.step = #step0, plan.stored = #all} : (!s) -> !s {
  ^bb0(%a: tensor<2xf32>):
    %r = forsyde.call @f(%a) : (tensor<2xf32>) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %window to @y : !s
}

// -----

// Two readers in one kernel share a call. Coordinates and equal constants take
// no memory of their own size.

#all = array<i64: 0>
!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
plan.buffer @y output : !s {port = #forsyde.port<"y">}
plan.buffer @z output : !s {port = #forsyde.port<"z">}

// CHECK: plan.buffer @ones constant : !forsyde.signal<f32>
// CHECK-LABEL: plan.kernel @right device parallel reads [@ones] writes [@y, @z]
// CHECK: plan.store %i to
// CHECK: plan.call @g
// CHECK-NOT: plan.call @g
// CHECK: plan.program
plan.program "sources" on gpu {
  %row, %column = plan.coordinates "at" [100, 100] : !i, !i
  %ones = plan.splat "ones" dense<1.0> : tensor<10000xf32> : !s
  %top = plan.map "top" [100, 100] (%row, %ones) [#own, #own] : (!i, !s) -> !s {
  ^bb0(%a: i32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (i32, f32) -> f32
    forsyde.yield %r : f32
  }
  %left = plan.map "left" [100, 100] (%top) [#own]
      {plan.step = #step0, plan.stored = #all} : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %right = plan.map "right" [100, 100] (%top) [#own]
      {plan.step = #step0, plan.stored = #all} : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %left to @y : !s
  plan.sink %right to @z : !s
}

// -----

// Two ticks ago lies in the block or else in the state, at the token `tick`.
// The last two ticks become the next state.

#all = array<i64: 0>
#step = #plan.step<number = 0, schedule = parallel, lanes = 1>
!f = !forsyde.signal<f32>
plan.buffer @state state : !forsyde.signal<2xf32>
    {initial = dense<0.0> : tensor<2xf32>}
plan.buffer @next next of @state : !forsyde.signal<2xf32>
plan.buffer @x input : !f {port = #forsyde.port<"x">}
plan.buffer @y output : !f {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.kernel @late device parallel reads [@x, @state] writes [@next, @y]
// CHECK: plan.inside [%tick + 2, %ticks]
// CHECK: plan.view %next[%tick - %ticks + 2]
// CHECK-DAG: %[[THEN:.*]] = plan.border clamp [%tick - 2, %ticks]
// CHECK-DAG: %[[RECENT:.*]] = plan.view %x[%[[THEN]]]
// CHECK-DAG: %[[TOKEN:.*]] = plan.border clamp [%tick, 2]
// CHECK-DAG: %[[OLD:.*]] = plan.view %state[%[[TOKEN]]]
// CHECK-DAG: %[[IS_RECENT:.*]] = plan.inside [%tick - 2, %ticks]
// CHECK: arith.select %[[IS_RECENT]], %[[RECENT]], %[[OLD]]
plan.program "delay" on gpu {
  %x = plan.source @x : !f
  %line = plan.delay_line "z" %x to @next {depth = 2, plan.step = #step} : !f
  %late = plan.extract "late" %line
      {age = 2, plan.step = #step, plan.stored = #all} : !f -> !f
  plan.sink %late to @y : !f
}

// -----

// A long history is read where it lies, if all of it is in the block.

#all = array<i64: 0>
#history = #plan.access<(t, i)[k] -> (t + k - 1023, i) of [1] window [1024]>
#step = #plan.step<number = 0, schedule = parallel, lanes = 1>
!f = !forsyde.signal<f32>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @state state : !forsyde.signal<1023xf32>
    {initial = dense<0.0> : tensor<1023xf32>}
plan.buffer @next next of @state : !forsyde.signal<1023xf32>
plan.buffer @x input : !f {port = #forsyde.port<"x">}
plan.buffer @y output : !f {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.kernel @taps
// CHECK-DAG: %[[IS_RECENT:.*]] = plan.inside [%tick - 1023, %ticks]
// CHECK-DAG: %[[WHOLE:.*]] = plan.view %x[%tick - 1023] : <f32> -> <1024xf32>
// CHECK: arith.select %[[IS_RECENT]], %[[WHOLE]],
plan.program "history" on gpu {
  %x = plan.source @x : !f
  %line = plan.delay_line "z" %x to @next {depth = 1023, plan.step = #step} : !f
  %taps = plan.map "taps" [1] (%line) [#history]
      {plan.step = #step, plan.stored = #all} : (!f) -> !f {
  ^bb0(%a: tensor<1024xf32>):
    %r = forsyde.call @f(%a) : (tensor<1024xf32>) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %taps to @y : !f
}

// -----

// A feedback's state is carried.

#all = array<i64: 0>
#step = #plan.step<number = 0, schedule = lanes, lanes = 10000>
!s = !forsyde.signal<10000xf32>
#flat = #plan.access<(t, i) -> (t, i) of [10000]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @state state : !s {initial = dense<0.0> : tensor<10000xf32>}
plan.buffer @next next of @state : !s
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK-LABEL: plan.kernel @bank device lanes
// CHECK: %[[CARRY:.*]] = plan.carry %state to %next[%i] : <10000xf32> -> <f32>
// CHECK: plan.copy %[[CARRY]] to %[[OLD:.*]] :
// CHECK: plan.call @f(%[[OLD]]) -> (%[[NEW:.*]]) :
// CHECK: plan.copy %[[NEW]] to %[[CARRY]]
plan.program "bank" on gpu {
  %bank = plan.feedback "bank" to [@next] : !s
      attributes {lanes = 10000, plan.step = #step, plan.stored = #all} {
  ^bb0(%old: !s):
    %step = plan.map "step" [10000] (%old) [#flat] : (!s) -> !s {
    ^bb0(%a: f32):
      %r = forsyde.call @f(%a) : (f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %step, %step : !s, !s
  }
  plan.sink %bank to @y : !s
}

// -----

// A cycle goes tick by tick, and saves its state once.

#all = array<i64: 0>
!s = !forsyde.signal<10000xf32>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
#step1 = #plan.step<number = 1, schedule = parallel, lanes = 10000>
#step2 = #plan.step<number = 2, schedule = parallel, lanes = 10000>
plan.buffer @state state : !s {initial = dense<0.0> : tensor<10000xf32>}
plan.buffer @next next of @state : !s

// CHECK-LABEL: plan.program "cycle"
// CHECK-NEXT: plan.each_tick {
// CHECK-NEXT: plan.launch @across
// CHECK-NEXT: }
// CHECK-NEXT: plan.launch @z
// CHECK-NEXT: }
plan.program "cycle" on gpu {
  plan.cycle attributes {plan.step = #step0} {
    %line = plan.delay_line "z" %across to @next {plan.step = #step2} : !s
    %old = plan.extract "z" %line {age = 1} : !s -> !s
    %across = plan.map "across" [100, 100] (%old) [#window]
        {plan.step = #step1, plan.stored = #all} : (!s) -> !s {
    ^bb0(%a: tensor<9xf32>):
      %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
      forsyde.yield %r : f32
    }
    plan.yield
  }
}

// -----

// A counted loop swaps two buffers, and leaves its result in the first.

#all = array<i64: 0>
!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
#step1 = #plan.step<number = 1, schedule = parallel, lanes = 10000>
#step2 = #plan.step<number = 2, schedule = parallel, lanes = 10000>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK: plan.kernel @last device parallel reads [@loop_current] writes [@y]
// CHECK-LABEL: plan.program "counted"
// CHECK-NEXT: plan.launch @init
// CHECK-NEXT: plan.repeat 5 {
// CHECK-NEXT: plan.launch @new
// CHECK-NEXT: plan.swap @loop_current, @loop_result
// CHECK-NEXT: }
// CHECK-NEXT: plan.launch @last
plan.program "counted" on gpu {
  %x = plan.source @x : !s
  %init = plan.extract "init" %x {plan.step = #step0, plan.stored = #all}
      : !s -> !s
  %loop = plan.loop "loop" (%init) feeds [0] {count = 5, plan.step = #step1} : (!s) -> !s {
  ^bb0(%round: !n, %old: !s):
    %new = plan.extract "new" %old {plan.step = #step0, plan.stored = #all}
        : !s -> !s
    plan.yield %new : !s
  }
  %last = plan.extract "last" %loop {plan.step = #step2, plan.stored = #all}
      : !s -> !s
  plan.sink %last to @y : !s
}

// -----

// A loop that stops skips the ticks at which it has.

#all = array<i64: 0>
#step = #plan.step<number = 2, schedule = parallel, lanes = 1>
!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>
!b = !forsyde.signal<i8>
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
plan.buffer @x input : !s {port = #forsyde.port<"x">}

// CHECK-LABEL: plan.kernel @step device parallel reads [@loop_active, @x]
// CHECK-SAME: guard = @loop_active
// CHECK-NOT: scf.if
// CHECK: plan.copy
// CHECK-LABEL: plan.kernel @later device parallel {{.*}} writes [@loop_still_active] {
// CHECK-LABEL: plan.program "stopping"
// CHECK: plan.repeat 5 counter @loop_iteration while @loop_active {
// CHECK-NEXT: plan.launch @step
// CHECK-NEXT: plan.launch @later
// CHECK-NEXT: plan.swap @loop_active, @loop_still_active
// CHECK-NEXT: }
#last = #plan.step<number = 3, schedule = serial, lanes = 1>
plan.program "stopping" on gpu {
  %x = plan.source @x : !s
  %first = plan.guard "first" {plan.step = #step, plan.stored = #all} : () -> !b
  %loop:2 = plan.loop "loop" (%first) feeds [-1, 0] stops
      {count = 5, plan.step = #last} : (!b) -> (!s, !b) {
  ^bb0(%round: !n, %active: !b):
    %step = plan.extract "step" %x {plan.step = #step0, plan.stored = #all}
        : !s -> !s
    %later = plan.guard "later" within %active unless %round
        {plan.step = #step, plan.stored = #all} : (!b, !n) -> !b
    plan.yield %step, %later : !s, !b
  }
}

// -----

// A workgroup folds 1,024 leaves, then 32 runs, then their totals. Each run has
// a gap after it in shared memory. The last tile has 1,808 elements.

#all = array<i64: 0>
#step = #plan.step<number = 0, schedule = parallel, lanes = 3>
!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}

// CHECK-LABEL: plan.kernel @sum device parallel {{.*}}workgroup = 128
// CHECK: plan.shared : <1056xf32>
// CHECK: plan.shared : <32xf32>
// CHECK: plan.forall ?x3 {
// CHECK: plan.forall 1024 unroll {
// CHECK: plan.forall 32 {
// CHECK: plan.forall 1 {
// CHECK: } else {
// CHECK: plan.forall 452 unroll {
// CHECK: plan.forall 15 {
plan.program "tree" on gpu {
  %x = plan.source @x : !s
  %sum = plan.reduce "sum" (%x)
      {length = 10000, run = 4096, workgroup = 128, plan.step = #step, plan.stored = #all}
      : (!s) -> !forsyde.signal<3xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
}

// -----

// A CPU goes straight through a tile if no grouping can change the result.

#all = array<i64: 0>
#step = #plan.step<number = 0, schedule = parallel, lanes = 3>
!i = !forsyde.signal<10000xi32>
llvm.func @min(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                                 update = min>}
plan.buffer @x input : !i {port = #forsyde.port<"x">}

// CHECK-LABEL: plan.kernel @straight parallel
// CHECK-NOT: plan.shared
// CHECK: plan.forall 1 {
// CHECK: scf.for %{{.*}} to %c4096
plan.program "straight" on cpu {
  %x = plan.source @x : !i
  %straight = plan.reduce "straight" (%x)
      {length = 10000, run = 4096, workgroup = 128, plan.step = #step, plan.stored = #all}
      : (!i) -> !forsyde.signal<3xi32> {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @min(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
}

// -----

// A long scan is one pass, after a launch that clears its slots.

!slots = !forsyde.signal<3xi64>
#all = array<i64: 0>
#clear = #plan.step<number = 0, schedule = parallel, lanes = 3>
#step = #plan.step<number = 1, schedule = parallel, lanes = 3>
!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}

// CHECK: plan.kernel @zeros{{.*}} writes [@[[SLOTS:.*]]] {
// CHECK: plan.kernel @sums device parallel reads [@x] writes [@[[SLOTS]], @y] attributes {look_back, workgroup = 64
// CHECK: plan.publish
// CHECK: plan.await
plan.program "scan" on gpu {
  %x = plan.source @x : !s
  %zeros = plan.splat "zeros" dense<0> : tensor<3xi64>
      {plan.step = #clear, plan.stored = #all} : !slots
  %sums:2 = plan.scan "sums" (%x, %zeros)
      {length = 10000, run = 4096, workgroup = 64, plan.step = #step,
       plan.stored = array<i64: 0, 1>}
      : (!s, !slots) -> (!s, !slots) {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  plan.sink %sums#0 to @y : !s
}

// -----

// Few values meet in each of these bins.

#all = array<i64: 0>
#step = #plan.step<number = 1, schedule = parallel, lanes = 5>
!i = !forsyde.signal<10000xi32>
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
llvm.func @min(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                                 update = min>}
plan.buffer @x input : !i {port = #forsyde.port<"x">}
plan.buffer @y output : !i {port = #forsyde.port<"y">}

// CHECK: plan.kernel @least device parallel reads [@x] writes [@y]
// CHECK: plan.update min {{.*}} sparse
plan.program "scatter" on gpu {
  %x = plan.source @x : !i
  %base = plan.extract "base" %x {plan.step = #step0, plan.stored = #all}
      : !i -> !i
  %least = plan.scatter "least" (%x, %x, %base)
      {run = 2048, workgroup = 128, plan.step = #step, plan.stored = #all}
      : (!i, !i, !i) -> !i {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @min(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  plan.sink %least to @y : !i
}

// -----

// A GPU has too little private memory for this window.

#all = array<i64: 0>
#huge = #plan.access<(t, i)[k] -> (t, i + k) of [10000] window [9000] wrap>
!s = !forsyde.signal<10000xf32>
llvm.func @f(!llvm.ptr, !llvm.ptr)
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
plan.buffer @x input : !s {port = #forsyde.port<"x">}

// CHECK: plan.kernel @huge parallel {{.*}}why_host = "a GPU thread could not hold
plan.program "evicted" on gpu {
  %x = plan.source @x : !s
  %huge = plan.map "huge" [10000] (%x) [#huge]
      {plan.step = #step0, plan.stored = #all} : (!s) -> !s {
  ^bb0(%a: tensor<9000xf32>):
    %r = forsyde.call @f(%a) : (tensor<9000xf32>) -> f32
    forsyde.yield %r : f32
  }
}

// -----

#all = array<i64: 0>
#huge = #plan.access<(t, i)[k] -> (t, i + k) of [10000] window [9000] wrap>
!s = !forsyde.signal<10000xf32>
llvm.func @f(!llvm.ptr, !llvm.ptr)
#step0 = #plan.step<number = 0, schedule = parallel, lanes = 10000>
plan.buffer @x input : !s {port = #forsyde.port<"x">}

plan.program "placed" on gpu {
  %x = plan.source @x : !s
  // expected-error @below {{its kernel needs more private memory}}
  %huge = plan.map "huge" [10000] (%x) [#huge]
      {forsyde.placement = "gpu", plan.step = #step0, plan.stored = #all}
      : (!s) -> !s {
  ^bb0(%a: tensor<9000xf32>):
    %r = forsyde.call @f(%a) : (tensor<9000xf32>) -> f32
    forsyde.yield %r : f32
  }
}

// -----

#all = array<i64: 0>
#step = #plan.step<number = 0, schedule = serial, lanes = 10000, host = "it prints">
!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !s {port = #forsyde.port<"x">}

// CHECK: plan.kernel @log serial {{.*}}why_host = "it prints"
plan.program "overruled" on gpu {
  %x = plan.source @x : !s
  // expected-warning @below {{runs on the CPU despite its placement, since it prints}}
  %log = plan.map "log" [100, 100] (%x) [#own]
      {forsyde.placement = "gpu", plan.host = "it prints",
       plan.step = #step, plan.stored = #all}
      : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
}

// RUN: forsyde-opt %s --verify-roundtrip | FileCheck %s
// RUN: forsyde-opt %s --mlir-print-op-generic | forsyde-opt | FileCheck %s

!t = !forsyde.signal<4xf32>
!c = !forsyde.signal<4xi32>
!used = !forsyde.signal<8xi8>
#own = #plan.access<(t, i, j) -> (t, i, j) of [2, 2]>
#past = #plan.access<(t, i, j)[k, l] -> (t + k - 1, i, j + l) of [2, 2] window [2, 2] wrap>
!f = !forsyde.signal<f32>
// CHECK: #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0], update = min>
// CHECK: plan.buffer @x input : !forsyde.signal<4xf32> {port = #forsyde.port<"x">}
// CHECK: plan.buffer @next next of @state : !forsyde.signal<4xf32>
!n = !forsyde.signal<i32>
!b = !forsyde.signal<i8>
!h = !forsyde.signal<8xf32>
llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @min(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                                 update = min>}
plan.buffer @x input : !forsyde.signal<4xf32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<4xf32> {port = #forsyde.port<"y">}
plan.buffer @state state : !forsyde.signal<4xf32>
    {initial = dense<0.0> : tensor<4xf32>}
plan.buffer @next next of @state : !forsyde.signal<4xf32>
plan.buffer @table constant : !forsyde.signal<4xi32>
    {initial = dense<0> : tensor<4xi32>}
plan.buffer @round counter : !forsyde.signal<i32>
plan.buffer @active scratch : !forsyde.signal<i8>
plan.buffer @bins scratch : !forsyde.signal<4xi32>
plan.buffer @slot scratch : !forsyde.signal<i64>
plan.buffer @other scratch : !forsyde.signal<4xi32>

// CHECK-LABEL: plan.program "stages" on cpu attributes {cpu_only}
plan.program "stages" on cpu attributes {cpu_only} {
  // CHECK: plan.source @x : <4xf32>
  %x = plan.source @x : !t
  // CHECK: plan.coordinates "at" [2, 2] : !forsyde.signal<4xi32>, !forsyde.signal<4xi32>
  %row, %column = plan.coordinates "at" [2, 2] : !c, !c
  // CHECK: plan.splat "ones" dense<1.000000e+00> : tensor<4xf32> : <4xf32>
  %ones = plan.splat "ones" dense<1.0> : tensor<4xf32> : !t
  // CHECK: plan.gather "pick" %{{.*}}[%{{.*}}] {unit = 2 : i64}
  %pick = plan.gather "pick" %x[%row] {unit = 2} : (!t, !c) -> !t
  // CHECK: plan.delay_line "z" %{{.*}} to @next : <4xf32>
  %line = plan.delay_line "z" %x to @next : !t
  // CHECK: plan.extract "tap" %{{.*}} {age = 1 : i64, offset = 3 : i64} : <4xf32> -> <f32>
  %tap = plan.extract "tap" %line {age = 1, offset = 3} : !t -> !f
  // CHECK: plan.concat "both" (%{{[0-9]+}}, %{{[0-9]+}})
  // CHECK-SAME: plan.homes = [#plan.home<@y at 8>], plan.host = "why"
  // CHECK-SAME: plan.step = #plan.step<number = 2, schedule = lanes, lanes = 8, host = "why">
  %both = plan.concat "both" (%x, %ones) {
      plan.homes = [#plan.home<@y at 8>], plan.host = "why", plan.stored = array<i64: 0>,
      plan.step = #plan.step<number = 2, schedule = lanes, lanes = 8, host = "why">}
      : (!t, !t) -> !h
  // CHECK: plan.map "map" split [2, 2] (%{{.*}}) [#plan.access<(d0, d1, d2)[s0, s1] -> (d0 + s0 - 1, d1, d2 + s1) of [2, 2] window [2, 2] wrap>] {ends_iteration}
  %map = plan.map "map" split [2, 2] (%line) [#past] {ends_iteration} : (!t) -> !t {
  ^bb0(%a: tensor<4xf32>):
    %r = forsyde.call @f(%a) : (tensor<4xf32>) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.reduce "sum" (%{{.*}}) {associative, length = 4 : i64, run = 4 : i64}
  %sum = plan.reduce "sum" (%x) {associative, length = 4, run = 4}
      : (!t) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.scan "sums" (%{{.*}}, %{{.*}}) {exclusive, length = 8 : i64, run = 2 : i64}
  %sums = plan.scan "sums" (%both, %x) {exclusive, length = 8, run = 2}
      : (!h, !t) -> !h {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.scatter "parts" (%{{.*}}, %{{.*}}) {run = 2 : i64}
  %parts:2 = plan.scatter "parts" (%row, %column) {run = 2}
      : (!c, !c) -> (!forsyde.signal<8xi32>, !used) {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @min(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // CHECK: plan.merge "merged" (%{{.*}}, %{{.*}}, %{{.*}})
  %merged = plan.merge "merged" (%row, %parts#0, %parts#1)
      : (!c, !forsyde.signal<8xi32>, !used) -> !c {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @min(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // CHECK: plan.feedback "bank" to [@next] : !forsyde.signal<4xf32> attributes {lanes = 4 : i64}
  %bank = plan.feedback "bank" to [@next] : !t attributes {lanes = 4} {
  ^bb0(%old: !t):
    plan.yield %old, %old : !t, !t
  }
  // CHECK: plan.cycle : !forsyde.signal<4xf32> {
  %cycle = plan.cycle : !t {
    %z = plan.delay_line "z" %old to @next : !t
    %old = plan.extract "old" %z {age = 1} : !t -> !t
    plan.yield %old : !t
  }
  %first = plan.guard "first" : () -> !b
  // CHECK: plan.loop "loop" (%{{.*}}) feeds [0] stops {count = 5 : i64}
  // CHECK: plan.guard "later" within %{{.*}} unless %{{.*}} :
  plan.loop "loop" (%first) feeds [0] stops {count = 5} : (!b) -> !b {
  ^bb0(%number: !n, %active: !b):
    %later = plan.guard "later" within %first unless %number : (!b, !n) -> !b
    plan.yield %later : !b
  }
  // CHECK: plan.sink %{{.*}} to @y : <4xf32>
  plan.sink %map to @y : !t
}

// CHECK-LABEL: plan.kernel @bank device lanes reads [@x, @state] writes [@y, @next]
// CHECK-NEXT: ^bb0(%ticks: index, %x: !plan.ref<4xf32>, %state: !plan.ref<4xf32>
plan.kernel @bank device lanes reads [@x, @state] writes [@y, @next] {
^bb0(%ticks: index, %x: !plan.ref<4xf32>, %state: !plan.ref<4xf32>,
    %y: !plan.ref<4xf32>, %next: !plan.ref<4xf32>):
  // CHECK-NEXT: plan.forall ?x4 group [2, 1] attributes {before = array<i64: 1, 0>, slack = 1 : i64}
  // CHECK-NEXT: ^bb0(%tick: index, %i: index):
  plan.forall ?x4 group [2, 1] attributes {before = array<i64: 1, 0>, slack = 1} {
  ^bb0(%t: index, %lane: index):
    // CHECK-NEXT: plan.index [%i * 2 + 1, 4]
    %least = plan.index [2 * %lane + 1, 4]
    // CHECK-NEXT: plan.divide [%i, 2]
    %row, %column = plan.divide [%lane, 2]
    // CHECK-NEXT: plan.border mirror [%i - 1, 4]
    %left = plan.border mirror [%lane - 1, 4]
    // CHECK-NEXT: plan.inside [%tick - 1, %ticks]
    %inside = plan.inside [%t - 1, %ticks]
    // CHECK-NEXT: plan.carry %state to %next[%i] : <4xf32> -> <f32>
    %old = plan.carry %state to %next[%lane] : <4xf32> -> <f32>
    // CHECK-NEXT: plan.view %y[%tick, %i] of [4] filled : <4xf32> -> <f32>
    %to = plan.view %y[%t, %lane] of [4] filled : <4xf32> -> <f32>
    // CHECK-NEXT: plan.call @f(%{{.*}}) -> (%{{.*}}) : (!plan.ref<f32>) -> !plan.ref<f32>
    plan.call @f(%old) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  // CHECK-NEXT: } main {
  } main {
  ^bb0(%t: index, %lane: index):
    // CHECK: plan.view %x[%tick * 4] prefetch : <4xf32> -> <2xf32>
    %from = plan.view %x[4 * %t] prefetch : <4xf32> -> <2xf32>
    // CHECK-NEXT: plan.local {phase = 8 : i64, width = 16 : i64} : <2xf32>
    %local = plan.local {phase = 8, width = 16} : <2xf32>
    // CHECK-NEXT: plan.copy wide %{{.*}} to %{{.*}} : <2xf32>
    plan.copy wide %from to %local : <2xf32>
    // CHECK-NEXT: plan.cast %{{.*}} : <2xf32> -> <i64>
    %word = plan.cast %local : <2xf32> -> <i64>
    // CHECK-NEXT: plan.zero %{{.*}} : <i64>
    plan.zero %word : <i64>
    // CHECK-NEXT: plan.load %{{.*}} {limit = 4 : i64} : <i64>
    %value = plan.load %word {limit = 4} : <i64>
    // CHECK-NEXT: plan.store %{{.*}} to %{{.*}} : <i64>
    plan.store %value to %word : <i64>
  }
}

// CHECK-LABEL: plan.kernel @tiles device parallel reads [] writes [@bins, @slot] attributes {look_back, workgroup = 64 : i64}
plan.kernel @tiles device parallel reads [] writes [@bins, @slot]
    attributes {look_back, workgroup = 64} {
^bb0(%ticks: index, %bins: !plan.ref<4xi32>, %slot: !plan.ref<i64>):
  // CHECK: plan.shared : <i32>
  %value = plan.shared : <i32>
  // CHECK: plan.chunks ?x4 attributes {size = 64 : i64}
  plan.chunks ?x4 attributes {size = 64} {
  ^bb0(%begin: index, %end: index):
    // CHECK: plan.forall ?x4 box [65] within [%{{.*}} - 1, %{{.*}}] unroll {
    plan.forall ?x4 box [65] within [%begin - 1, %end] unroll {
    ^bb0(%tick: index, %i: index):
      %bin = plan.view %bins[%i] : <4xi32> -> <i32>
      // CHECK: plan.publish %{{.*}} to %{{.*}} : <i32>, <i64>
      plan.publish %value to %slot : <i32>, <i64>
      // CHECK: plan.await %{{.*}} to %{{.*}} : <i64>, <i32>
      plan.await %slot to %value : <i64>, <i32>
      // CHECK: plan.update umax %{{.*}} into %{{.*}} sparse : <i32>
      plan.update umax %value into %bin sparse : <i32>
    }
  }
}

// CHECK-LABEL: plan.program "launches" on gpu
// CHECK-SAME: #plan.division<whyNotByTicks = "why", overlap = 0, firstTicks = {}, halos = {bank = 1 : i64}, rows = {x = array<i64: 4, 4, 1>}>
// CHECK-NEXT: plan.each_tick {
// CHECK-NEXT: plan.repeat 3 counter @round while @active {
// CHECK-NEXT: plan.launch @tiles
// CHECK-NEXT: plan.swap @bins, @other
plan.program "launches" on gpu attributes {
    division = #plan.division<whyNotByTicks = "why", overlap = 0, firstTicks = {},
                              halos = {bank = 1}, rows = {x = array<i64: 4, 4, 1>}>} {
  plan.each_tick {
    plan.repeat 3 counter @round while @active {
      plan.launch @tiles
      plan.swap @bins, @other
    }
  }
}

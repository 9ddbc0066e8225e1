// RUN: forsyde-opt %s --split-input-file --convert-forsyde-to-plan \
// RUN:   | FileCheck %s

// Each spelling of an access becomes an affine map.

!t = !forsyde.signal<12xf32>
llvm.func @f(!llvm.ptr, !llvm.ptr)

// CHECK: plan.buffer @in0 input : !forsyde.signal<12xf32>
// CHECK: plan.buffer @out0 output : !forsyde.signal<12xf32>
// CHECK-LABEL: plan.program "accesses" on cpu
// CHECK: plan.source @in0
forsyde.network @accesses(%x: !t) -> !t {
  // CHECK: plan.map "own" {{.*}}<(d0, d1, d2) -> (d0, d1, d2) of [3, 4]>
  %own = forsyde.parallelmapSY "own" [3, 4] (%x) [#forsyde.lane] : (!t) -> !t {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  // A window has no symbol for an axis on which it is one piece long.
  // CHECK: plan.map "window" {{.*}}<(d0, d1, d2)[s0] -> (d0, d1 + 1, d2 + s0 - 2) of [3, 4] window [3] mirror>
  %window = forsyde.parallelmapSY "window" [3, 4] (%own)
      [#forsyde.window<[1, -2] to [1, 0] mirror>] : (!t) -> !t {
  ^bb0(%a: tensor<3xf32>):
    %r = forsyde.call @f(%a) : (tensor<3xf32>) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.map "whole" {{.*}}<(d0, d1) -> (d0) of []>
  %whole = forsyde.parallelmapSY "whole" [12] (%window) [#forsyde.whole]
      : (!t) -> !t {
  ^bb0(%a: tensor<12xf32>):
    %r = forsyde.call @f(%a) : (tensor<12xf32>) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.map "rows" {{.*}}<(d0, d1, d2) -> (d0, d1) of [3]>
  %rows = forsyde.parallelmapSY "rows" [3, 4] (%whole)
      [#forsyde.axes<[0, -1] of [3, 4]>] : (!t) -> !t {
  ^bb0(%a: tensor<4xf32>):
    %r = forsyde.call @f(%a) : (tensor<4xf32>) -> f32
    forsyde.yield %r : f32
  }
  // Columns are transposed first, so that each is one piece.
  // CHECK: %[[TURNED:.*]] = plan.map "columns" [4, 3] {{.*}}<(d0, d1, d2) -> (d0, d2, d1) of [3, 4]>
  // CHECK: plan.map "columns" [3, 4] (%[[TURNED]]) {{.*}}<(d0, d1, d2) -> (d0, d2) of [4]>
  %columns = forsyde.parallelmapSY "columns" [3, 4] (%rows)
      [#forsyde.axes<[-1, 1] of [3, 4]>] : (!t) -> !t {
  ^bb0(%a: tensor<3xf32>):
    %r = forsyde.call @f(%a) : (tensor<3xf32>) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: %[[COPY:.*]] = plan.extract "out0"
  // CHECK: plan.sink %[[COPY]] to @out0
  forsyde.output %columns : !t
}

// -----

// Wires and sources.

!t = !forsyde.signal<12xf32>
!u = !forsyde.signal<4xf32>
!c = !forsyde.signal<12xi32>
!h = !forsyde.signal<8xf32>

// CHECK-NOT: plan.buffer @ones
// CHECK: plan.buffer @table constant
// CHECK-LABEL: plan.program "wires"
// CHECK-DAG: %[[HEAD:.*]] = plan.extract "cut" %{{[0-9]+}} : <12xf32> -> <4xf32>
// CHECK-DAG: %[[TAIL:.*]] = plan.extract "cut" {{.*}}offset = 4 {{.*}} -> <8xf32>
// CHECK-DAG: plan.concat "join" (%[[TAIL]], %[[HEAD]])
// CHECK-DAG: plan.coordinates "at" [3, 4]
// CHECK-DAG: plan.splat "ones"
// CHECK-DAG: plan.source @table
forsyde.network @wires(%x: !t) -> (!t, !c, !u, !u) {
  %head, %tail = forsyde.unzipSY "cut" (%x) : (!t) -> (!u, !h)
  %y = forsyde.zipSY "join" (%tail, %head) : (!h, !u) -> !t
  %row, %column = forsyde.indexSY "at" [3, 4] : !c, !c
  %ones = forsyde.constantSY "ones" dense<1.0> : tensor<4xf32> : !u
  %table = forsyde.constantSY "table" dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32> : !u
  forsyde.output %y, %row, %ones, %table : !t, !c, !u, !u
}

// -----

// Without feedback, a chain of delays is one line, whose oldest token is first.

!f = !forsyde.signal<f32>
llvm.func @f(!llvm.ptr, !llvm.ptr)

// CHECK: plan.buffer @z1_state state : !forsyde.signal<2xf32> {initial = dense<[2.0{{.*}}, 1.0{{.*}}]>
// CHECK: plan.buffer @taps_state state : !forsyde.signal<1023xf32> {initial = dense<0.0
// CHECK-LABEL: plan.program "past"
// CHECK: %[[LINE:.*]] = plan.delay_line "z1" {{.*}} to @z1_next {depth = 2
// CHECK: plan.extract "z2" %[[LINE]] {age = 2
// CHECK: %[[LINE:.*]] = plan.delay_line "taps" {{.*}} {depth = 1023
// CHECK: plan.map "taps" [1] (%[[LINE]]) {{.*}} -> (d0 + s0 - 1023, d1) of [1] window [1024]>
forsyde.network @past(%x: !f) -> !f {
  %u = forsyde.delaySY "z1" (%x) initial dense<1.0> : tensor<1xf32> : !f
  %v = forsyde.delaySY "z2" (%u) initial dense<2.0> : tensor<1xf32> : !f
  %taps = forsyde.parallelmapSY "taps" [1] (%v) [#forsyde.history<1024>]
      : (!f) -> !f {
  ^bb0(%a: tensor<1024xf32>):
    %r = forsyde.call @f(%a) : (tensor<1024xf32>) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %taps : !f
}

// -----

// A cycle is a feedback only if each lane keeps to its own state.

!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-LABEL: plan.program "cycles"
forsyde.network @cycles(%x: !s) -> !s {
  // CHECK: plan.feedback "bank" to [@z1_next] {{.*}}lanes = 10000
  // CHECK-NEXT: ^bb0(%[[STATE:.*]]: !forsyde.signal<10000xf32>):
  // CHECK-NEXT: %[[BANK:.*]] = plan.map "bank" [100, 100] (%{{.*}}, %[[STATE]])
  // CHECK: plan.yield %[[BANK]], %[[BANK]]
  %bank = forsyde.parallelmapSY "bank" [100, 100] (%x, %z1)
      [#forsyde.lane, #forsyde.lane] : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %z1 = forsyde.delaySY "z1" (%bank) initial dense<0.0> : tensor<10000xf32> : !s
  // CHECK: plan.cycle
  // CHECK-NEXT: plan.delay_line "z2" %[[ACROSS:.*]] to @z2_next
  // CHECK: %[[ACROSS]] = plan.map "across"
  // CHECK: plan.yield %[[ACROSS]]
  %across = forsyde.parallelmapSY "across" [100, 100] (%bank, %z2)
      [#forsyde.lane, #forsyde.window<[-1, -1] to [1, 1] clamp>]
      : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: tensor<9xf32>):
    %r = forsyde.call @g(%a, %b) : (f32, tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %z2 = forsyde.delaySY "z2" (%across) initial dense<0.0> : tensor<10000xf32> : !s
  forsyde.output %across : !s
}

// -----

// One process with effects takes the block in order by itself.

!f = !forsyde.signal<f32>
llvm.func @f(!llvm.ptr, !llvm.ptr)

// CHECK-LABEL: plan.program "effect"
// CHECK-NOT: plan.cycle
// CHECK: plan.sink
forsyde.network @effect(%x: !f) -> !f {
  %log = forsyde.mapSY "log" (%x) : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %log : !f
}

// -----

// Several interleave tick by tick, even if nothing reads or joins them.

!f = !forsyde.signal<f32>
llvm.func @f(!llvm.ptr, !llvm.ptr)

// CHECK-LABEL: plan.program "effects"
// CHECK: plan.cycle
// CHECK: plan.map "first"
// CHECK: plan.map "second"
// CHECK: plan.yield
forsyde.network @effects(%x: !f) -> !f {
  %first = forsyde.mapSY "first" (%x) : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %second = forsyde.mapSY "second" (%x) : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %second : !f
}

// -----

// A fold starts with one run for each row.

!r = !forsyde.signal<100xf32>
!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-LABEL: plan.program "folds"
forsyde.network @folds(%x: !s, %at: !i) -> !r {
  // CHECK: plan.scan "sums" {{.*}}{length = 1000 : i64, run = 1000 : i64}
  %sums = forsyde.prefixSY "sums" rows_of 1000 (%x) : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.reduce "sum" {{.*}}{associative, length = 100 : i64, run = 100 : i64}
  %sum = forsyde.reduceSY "sum" associative rows_of 100 (%sums) : (!s) -> !r {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.scatter "count" {{.*}}{run = 10000 : i64}
  %count = forsyde.scatterSY "count" (%sum, %at, %x) : (!r, !i, !s) -> !r {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %count : !r
}

// -----

// A loop gets copies of what it feeds back. One that stops gets a guard too.

!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>

// CHECK-LABEL: plan.program "loops"
forsyde.network @loops(%x: !s) -> !s {
  // CHECK: %[[INIT:.*]] = plan.extract "counted"
  // CHECK: plan.loop "counted" (%[[INIT]]) feeds [0] {count = 5
  // CHECK-NEXT: ^bb0(%{{.*}}, %[[OLD:[a-z0-9]+]]:
  // CHECK-NEXT: plan.yield %[[OLD]] :
  %u = forsyde.iterateSY "counted" count 5 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%round: !n, %v: !s):
    forsyde.output %v : !s
  }
  // CHECK: %[[FIRST:.*]] = plan.guard "stopping" : ()
  // CHECK: plan.loop "stopping" (%{{.*}}, %[[FIRST]]) feeds [0, 1] stops
  // CHECK: %[[LATER:.*]] = plan.guard "stopping" within %{{.*}} unless %
  // CHECK: plan.yield %{{[0-9]+}}, %[[LATER]] :
  %y, %done = forsyde.iterateSY "stopping" count 5 (%u) feeds [0, -1] stop 1
      : (!s) -> (!s, !n) {
  ^bb0(%round: !n, %v: !s):
    forsyde.output %v, %round : !s, !n
  }
  forsyde.output %y : !s
}

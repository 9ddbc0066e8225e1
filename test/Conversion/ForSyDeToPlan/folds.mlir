// RUN: forsyde-opt %s --split-input-file --convert-forsyde-to-plan --cse \
// RUN:   | FileCheck %s

// A map joins the fold that reads it.

!s = !forsyde.signal<10000xf32>
!r = !forsyde.signal<80000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @cbrt(!llvm.ptr)
llvm.func @slow(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.br ^again
^again:
  llvm.call @cbrt(%x) : (!llvm.ptr) -> ()
  llvm.br ^again
}

// CHECK-LABEL: plan.program "rows"
// CHECK-NEXT: plan.launch @sum
// CHECK-NEXT: }
forsyde.network @rows(%x: !r) -> !s {
  %u = forsyde.parallelmapSY "square" [80000] (%x)
      [#forsyde.lane] : (!r) -> !r {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.reduceSY "sum" rows_of 8 (%u) : (!r) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// A fold that must keep its order is one long loop, on the CPU, and leaves a
// dear map its threads.

!s = !forsyde.signal<10000xf32>
!f = !forsyde.signal<f32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @cbrt(!llvm.ptr)
llvm.func @slow(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.br ^again
^again:
  llvm.call @cbrt(%x) : (!llvm.ptr) -> ()
  llvm.br ^again
}

// CHECK: plan.kernel @square device parallel [10000]
// CHECK: plan.kernel @sum parallel [1]
// CHECK-LABEL: plan.program "ordered"
// CHECK-NEXT: plan.launch @square
// CHECK-NEXT: plan.launch @sum
// CHECK-NEXT: }
forsyde.network @ordered(%x: !s) -> !f {
  %u = forsyde.parallelmapSY "square" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.reduceSY "sum" rows_of 10000 (%u) : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !f
}

// -----

// An associative one is a tree, of which a team takes 4096 floats.

!s = !forsyde.signal<10000xf32>
!f = !forsyde.signal<f32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK: plan.kernel @{{.*}} device parallel [3] {{.*}} team = 128
// CHECK: plan.spread [32, 32] patch [1, 1] unroll aligned(
// CHECK: plan.kernel @{{.*}} device parallel [1]
// CHECK-LABEL: plan.program "tree"
forsyde.network @tree(%x: !s) -> !f {
  %y = forsyde.reduceSY "sum" associative rows_of 10000 (%x) : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !f
}

// -----

// An associative scatter has bins for each tile of values, then merges them.

!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
!h = !forsyde.signal<8xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK: plan.kernel @{{.*}} device parallel [10]
// CHECK: plan.kernel @{{.*}} device parallel [8]
// CHECK-LABEL: plan.program "histogram"
forsyde.network @histogram(%base: !h, %at: !i, %x: !s) -> !h {
  %y = forsyde.scatterSY "count" associative (%base, %at, %x) : (!h, !i, !s) -> !h {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !h
}

// -----

// A counted loop swaps two buffers. The map before it fills the first. These
// rows are too short for a sweep.

!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<i32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK-LABEL: plan.program "counted"
// CHECK-NEXT: plan.launch @before
// CHECK-NEXT: plan.repeat 5 {
// CHECK-NEXT: plan.launch @step
// CHECK-NEXT: plan.swap @loop_current, @loop_result
// CHECK-NEXT: }
// CHECK-NEXT: plan.launch @out0
// CHECK-NEXT: }
forsyde.network @counted(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "before" [200, 50] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.iterateSY "loop" count 5 (%u) feeds [0] : (!s) -> !s {
  ^bb0(%k: !i, %v: !s):
    %w = forsyde.parallelmapSY "step" [200, 50] (%v)
        [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
    ^bb0(%a: tensor<9xf32>):
      %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
      forsyde.yield %r : f32
    }
    forsyde.output %w : !s
  }
  forsyde.output %y : !s
}

// -----

// A loop that can stop skips the ticks that have.

!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<i32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK: plan.kernel @step device parallel {{.*}} reads [@loop_active
// CHECK: scf.if
// CHECK: plan.call @f
// CHECK-LABEL: plan.program "stopping"
// CHECK: plan.repeat 5 counter @loop_iteration while @loop_active {
// CHECK-NOT: plan.swap
forsyde.network @stopping(%x: !s) -> !s {
  %y, %done = forsyde.iterateSY "loop" count 5 (%x) feeds [0, -1] stop 1
      : (!s) -> (!s, !i) {
  ^bb0(%k: !i, %v: !s):
    %w = forsyde.parallelmapSY "step" [100, 100] (%v)
        [#forsyde.lane] : (!s) -> !s {
    ^bb0(%a: f32):
      %r = forsyde.call @f(%a) : (f32) -> f32
      forsyde.yield %r : f32
    }
    forsyde.output %w, %k : !s, !i
  }
  forsyde.output %y : !s
}

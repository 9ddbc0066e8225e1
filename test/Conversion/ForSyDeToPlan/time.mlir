// RUN: forsyde-opt %s --split-input-file --convert-forsyde-to-plan --cse \
// RUN:   | FileCheck %s

// Without feedback, a chain of delays is one state and a few shifted reads.

!s = !forsyde.signal<f32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK: plan.buffer @z1_state state : !forsyde.signal<2xf32> {initial = dense<[2.0{{.*}}, 1.0{{.*}}]>
// CHECK: plan.kernel @sum device parallel [1]
// CHECK-SAME: after = array<i64: 2, 0>, before = array<i64: 2, 0>
// CHECK: scf.for
// CHECK: } {loop_annotation
// CHECK: } interior {
// CHECK: plan.piece %in0 shift -2
// CHECK-NOT: scf.if
// CHECK-LABEL: plan.program "fir"
// CHECK-NEXT: plan.launch @sum
// CHECK-NEXT: }
forsyde.network @fir(%x: !s) -> !s {
  %u = forsyde.delaySY "z1" (%x) initial dense<1.0> : tensor<1xf32> : !s
  %v = forsyde.delaySY "z2" (%u) initial dense<2.0> : tensor<1xf32> : !s
  %y = forsyde.mapSY "sum" (%x, %v) : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// A long history is read where it lies.

!s = !forsyde.signal<f32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK: plan.kernel @{{.*}} device parallel [1]
// CHECK: } interior {
// CHECK-NOT: plan.copy
// CHECK: plan.slice %in0[{{.*}}] : <f32> -> <1024xf32>
// CHECK-LABEL: plan.program "history"
// CHECK-NEXT: plan.launch @taps
// CHECK-NEXT: }
forsyde.network @history(%x: !s) -> !s {
  %y = forsyde.parallelmapSY "taps" [1] (%x)
      [#forsyde.history<1024>] : (!s) -> !s {
  ^bb0(%a: tensor<1024xf32>):
    %r = forsyde.call @f(%a) : (tensor<1024xf32>) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Lanes with their own state take the maps around them along.

!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @cbrt(!llvm.ptr)
llvm.func @slow(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.br ^again
^again:
  llvm.call @cbrt(%x) : (!llvm.ptr) -> ()
  llvm.br ^again
}

// CHECK: plan.kernel @after device lanes [10000]
// CHECK: plan.carry %z_state to %z_next : <10000xf32> -> <f32>
// CHECK-LABEL: plan.program "bank"
// CHECK-NEXT: plan.launch @after
// CHECK-NEXT: }
forsyde.network @bank(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "before" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.parallelmapSY "step" [100, 100] (%u, %w)
      [#forsyde.lane, #forsyde.lane] : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %w = forsyde.delaySY "z" (%v) initial dense<0.0> : tensor<10000xf32> : !s
  %y = forsyde.parallelmapSY "after" [100, 100] (%v)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Narrow feedback runs on the CPU, and leaves dear maps their parallel ticks.

!s = !forsyde.signal<f32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @cbrt(!llvm.ptr)
llvm.func @slow(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.br ^again
^again:
  llvm.call @cbrt(%x) : (!llvm.ptr) -> ()
  llvm.br ^again
}

// CHECK: plan.kernel @before device parallel [1]
// CHECK: plan.kernel @step lanes [1]
// CHECK: plan.kernel @after device parallel [1]
// CHECK-LABEL: plan.program "narrow"
// CHECK-NEXT: plan.launch @before
// CHECK-NEXT: plan.launch @step
// CHECK-NEXT: plan.launch @after
// CHECK-NEXT: }
forsyde.network @narrow(%x: !s) -> !s {
  %u = forsyde.mapSY "before" (%x) : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.mapSY "step" (%u, %w) : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %w = forsyde.delaySY "z" (%v) initial dense<0.0> : tensor<1xf32> : !s
  %y = forsyde.mapSY "after" (%v) : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Feedback across lanes goes tick by tick, and saves its state once.

!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK: plan.kernel @step device parallel [100, 100]
// CHECK-LABEL: plan.program "across"
// CHECK-NEXT: plan.each_tick {
// CHECK-NEXT: plan.launch @step
// CHECK-NEXT: }
// CHECK-NEXT: plan.launch @z
// CHECK-NEXT: }
forsyde.network @across(%x: !s) -> !s {
  %y = forsyde.parallelmapSY "step" [100, 100] (%x, %w)
      [#forsyde.lane, #forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: tensor<9xf32>):
    %r = forsyde.call @g(%a, %b) : (f32, tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %w = forsyde.delaySY "z" (%y) initial dense<0.0> : tensor<10000xf32> : !s
  forsyde.output %y : !s
}

// -----

// One process with effects takes the block in order, between GPU kernels.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}
llvm.func @cbrt(!llvm.ptr)
llvm.func @slow(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.br ^again
^again:
  llvm.call @cbrt(%x) : (!llvm.ptr) -> ()
  llvm.br ^again
}

// CHECK: plan.kernel @before device parallel
// CHECK: plan.kernel @log serial
// CHECK: plan.kernel @after device parallel
// CHECK-LABEL: plan.program "effect"
// CHECK-NEXT: plan.launch @before
// CHECK-NEXT: plan.launch @log
// CHECK-NEXT: plan.launch @after
// CHECK-NEXT: }
forsyde.network @effect(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "before" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.parallelmapSY "log" [100, 100] (%u)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "after" [100, 100] (%v)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Several interleave tick by tick, even if nothing reads or joins them.

!s = !forsyde.signal<f32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK-LABEL: plan.program "effects"
// CHECK-NEXT: plan.each_tick {
// CHECK-NEXT: plan.launch @first
// CHECK-NEXT: plan.launch @second
// CHECK-NEXT: }
// CHECK-NEXT: }
forsyde.network @effects(%x: !s) -> !s {
  %u = forsyde.mapSY "first" (%x) : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.mapSY "second" (%x) : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

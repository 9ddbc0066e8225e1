// RUN: forsyde-opt %s --split-input-file --convert-forsyde-to-plan --cse \
// RUN:   | FileCheck %s

// A cheap map is repeated for each point of a window, and a map after the
// window joins it.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK: plan.kernel @after device parallel [100, 100]
// CHECK-SAME: reads [@in0] writes [@out0]
// CHECK-SAME: after = array<i64: 0, 1, 1>, before = array<i64: 0, 1, 1>
// CHECK: } interior {
// CHECK-DAG: plan.piece %in0 shift -101
// CHECK-DAG: plan.piece %in0 shift 101
// CHECK-NOT: arith.minsi
// CHECK-LABEL: plan.program "around_window"
// CHECK-NEXT: plan.launch @after
// CHECK-NEXT: }
forsyde.network @around_window(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "before" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.parallelmapSY "window" [100, 100] (%u)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "after" [10000] (%v)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// A dear one is stored instead.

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

// CHECK-LABEL: plan.program "dear_before_window"
// CHECK-NEXT: plan.launch @before
// CHECK-NEXT: plan.launch @window
// CHECK-NEXT: }
forsyde.network @dear_before_window(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "before" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "window" [100, 100] (%u)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Repeated work is capped along a chain of windows.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK-LABEL: plan.program "windows"
// CHECK-NEXT: plan.launch @w2
// CHECK-NEXT: plan.launch @w4
// CHECK-NEXT: }
forsyde.network @windows(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "w1" [100, 100] (%x)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.parallelmapSY "w2" [100, 100] (%u)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %w = forsyde.parallelmapSY "w3" [100, 100] (%v)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "w4" [100, 100] (%w)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Both sides of a diamond, and both outputs, share one call.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @cbrt(!llvm.ptr)
llvm.func @slow(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.br ^again
^again:
  llvm.call @cbrt(%x) : (!llvm.ptr) -> ()
  llvm.br ^again
}

// CHECK: plan.kernel @join {{.*}} writes [@out1, @out0]
// CHECK: plan.call @slow
// CHECK-NOT: plan.call @slow
// CHECK-LABEL: plan.program "diamond"
// CHECK-NEXT: plan.launch @join
// CHECK-NEXT: }
forsyde.network @diamond(%x: !s) -> (!s, !s) {
  %u = forsyde.parallelmapSY "top" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.parallelmapSY "side" [100, 100] (%u)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "join" [100, 100] (%u, %v)
      [#forsyde.lane, #forsyde.lane] : (!s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %u, %y : !s, !s
}

// -----

// A process marked `split` keeps its own kernel.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK-LABEL: plan.program "sections"
// CHECK-NEXT: plan.launch @first
// CHECK-NEXT: plan.launch @second
// CHECK-NEXT: }
forsyde.network @sections(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "first" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "second" split [100, 100] (%u)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// A function that needs the CPU does not take its reader there.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK: plan.kernel @first parallel
// CHECK: plan.kernel @second device parallel
// CHECK-LABEL: plan.program "host"
// CHECK-NEXT: plan.launch @first
// CHECK-NEXT: plan.launch @second
// CHECK-NEXT: }
forsyde.network @host(%x: !s) -> !s {
  %u = forsyde.parallelmapSY "first" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call host @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.parallelmapSY "second" [100, 100] (%u)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Coordinates and equal constants take no memory of their own size.

!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK: plan.buffer @ones constant : !forsyde.signal<f32>
// CHECK-NOT: scratch
// CHECK-LABEL: plan.program "sources"
// CHECK-NEXT: plan.launch @sum
// CHECK-NEXT: }
forsyde.network @sources() -> !s {
  %row, %column = forsyde.indexSY "at" [100, 100] : !i, !i
  %k = forsyde.constantSY "ones" dense<1.0> : tensor<10000xf32> : !s
  %y = forsyde.parallelmapSY "sum" [100, 100] (%row, %k)
      [#forsyde.lane, #forsyde.lane] : (!i, !s) -> !s {
  ^bb0(%a: i32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (i32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// The parts of a zip are written straight to their places.

!s = !forsyde.signal<10000xf32>
!z = !forsyde.signal<20000xf32>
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

// CHECK: plan.kernel @{{.*}} reads [@in0] writes [@out0]
// CHECK-NOT: plan.copy
// CHECK-LABEL: plan.program "parts"
// CHECK-NEXT: plan.launch @{{left|right}}
// CHECK-NEXT: }
forsyde.network @parts(%x: !s) -> !z {
  %u = forsyde.parallelmapSY "left" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %v = forsyde.parallelmapSY "right" [100, 100] (%x)
      [#forsyde.lane] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @slow(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %y = forsyde.zipSY "both" (%u, %v) : (!s, !s) -> !z
  forsyde.output %y : !z
}

// -----

// Long columns are transposed once, rather than gathered by each lane.

!s = !forsyde.signal<90000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK: plan.buffer @product_out scratch : !forsyde.signal<90000xf32>
// CHECK-NOT: plan.local : <300xf32>
// CHECK-LABEL: plan.program "columns"
// CHECK-NEXT: plan.launch @product
// CHECK-NEXT: plan.launch @product_1
// CHECK-NEXT: }
forsyde.network @columns(%x: !s) -> !s {
  %y = forsyde.parallelmapSY "product" [300, 300] (%x)
      [#forsyde.axes<[-1, 1] of [300, 300]>] : (!s) -> !s {
  ^bb0(%a: tensor<300xf32>):
    %r = forsyde.call @f(%a) : (tensor<300xf32>) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// A transpose is stored before a window, whose every point would be strided.

!s = !forsyde.signal<10000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK-LABEL: plan.program "corner"
// CHECK-NEXT: plan.launch @turn
// CHECK-NEXT: plan.launch @smooth
// CHECK-NEXT: }
forsyde.network @corner(%x: !s) -> !s {
  %t = forsyde.parallelmapSY "turn" [100, 100] (%x)
      [#forsyde.axes<[1, 0] of [100, 100]>] : (!s) -> !s {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
  %y = forsyde.parallelmapSY "smooth" [100, 100] (%t)
      [#forsyde.window<[-1, -1] to [1, 1] clamp>] : (!s) -> !s {
  ^bb0(%a: tensor<9xf32>):
    %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

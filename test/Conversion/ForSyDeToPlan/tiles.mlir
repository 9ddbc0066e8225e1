// RUN: forsyde-opt %s --split-input-file --convert-forsyde-to-plan --cse \
// RUN:   | FileCheck %s

// A long prefix is one pass, after a launch that clears its slots.

!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK: plan.kernel {{.*}} parallel [3] reads [@in0] {{.*}} ordered, team = 64
// CHECK: plan.publish
// CHECK: plan.await
// CHECK-LABEL: plan.program "long"
// CHECK-COUNT-2: plan.launch
// CHECK-NEXT: }
forsyde.network @long(%x: !s) -> !s {
  %y = forsyde.prefixSY "sums" associative rows_of 10000 (%x) : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// Rows that fit a tile wait for nothing.

!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-NOT: ordered
// CHECK: team = 64
// CHECK-NOT: plan.await
// CHECK-LABEL: plan.program "rows"
// CHECK-NEXT: plan.launch
// CHECK-NEXT: }
forsyde.network @rows(%x: !s) -> !s {
  %y = forsyde.prefixSY "sums" associative rows_of 1000 (%x) : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// A prefix that must keep its order has no tiles.

!s = !forsyde.signal<10000xf32>
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-NOT: team
// CHECK-LABEL: plan.program "strict"
forsyde.network @strict(%x: !s) -> !s {
  %y = forsyde.prefixSY "sums" rows_of 10000 (%x) : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @g(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  forsyde.output %y : !s
}

// -----

// The least of some integers is the same in any order.

!s = !forsyde.signal<10000xi32>
llvm.func @g(%a: !llvm.ptr, %b: !llvm.ptr, %r: !llvm.ptr) {
  %x = llvm.load %a : !llvm.ptr -> i32
  %y = llvm.load %b : !llvm.ptr -> i32
  %z = llvm.intr.smin(%x, %y) : (i32, i32) -> i32
  llvm.store %z, %r : i32, !llvm.ptr
  llvm.return
}

// CHECK: plan.kernel {{.*}} reads [@in0] writes [@out0]
// CHECK: plan.update min {{.*}} sparse
// CHECK-LABEL: plan.program "least"
// CHECK-COUNT-2: plan.launch
// CHECK-NEXT: }
forsyde.network @least(%base: !s, %at: !s, %x: !s) -> !s {
  %y = forsyde.scatterSY "bins" (%base, %at, %x) : (!s, !s, !s) -> !s {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @g(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %y : !s
}

// -----

// Twice the newest value is not.

!s = !forsyde.signal<10000xi32>
llvm.func @g(%a: !llvm.ptr, %b: !llvm.ptr, %r: !llvm.ptr) {
  %x = llvm.load %a : !llvm.ptr -> i32
  %y = llvm.load %b : !llvm.ptr -> i32
  %z = llvm.add %y, %y : i32
  llvm.store %z, %r : i32, !llvm.ptr
  llvm.return
}

// CHECK-NOT: plan.update
// CHECK-LABEL: plan.program "twice"
forsyde.network @twice(%base: !s, %at: !s, %x: !s) -> !s {
  %y = forsyde.scatterSY "bins" (%base, %at, %x) : (!s, !s, !s) -> !s {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @g(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %y : !s
}

// -----

// A loop over windows runs in sweeps, from its input to its output with no copy.

!s = !forsyde.signal<1000000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK: plan.kernel {{.*}} reads [@in0] writes [@loop_current] {{.*}} rounds = 4
// CHECK: plan.kernel {{.*}} reads [@loop_current] writes [@loop_result] {{.*}} rounds = 6
// CHECK: plan.kernel {{.*}} reads [@loop_current] writes [@out0] {{.*}} rounds = 6
// CHECK-LABEL: plan.program "sweeps"
// CHECK-NEXT: plan.launch
// CHECK-NEXT: plan.repeat 15 {
forsyde.network @sweeps(%x: !s) -> !s {
  %y = forsyde.iterateSY "loop" count 100 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%k: !forsyde.signal<i32>, %v: !s):
    %w = forsyde.parallelmapSY "step" [1000, 1000] (%v)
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

// Wide windows would leave little of a tile but its margins.

!s = !forsyde.signal<1000000xf32>
llvm.func @f(%x: !llvm.ptr, %y: !llvm.ptr) {
  llvm.return
}

// CHECK-NOT: team
// CHECK-LABEL: plan.program "wide"
// CHECK: plan.repeat 100 {
forsyde.network @wide(%x: !s) -> !s {
  %y = forsyde.iterateSY "loop" count 100 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%k: !forsyde.signal<i32>, %v: !s):
    %w = forsyde.parallelmapSY "step" [1000, 1000] (%v)
        [#forsyde.window<[-9, -9] to [9, 9] clamp>] : (!s) -> !s {
    ^bb0(%a: tensor<361xf32>):
      %r = forsyde.call @f(%a) : (tensor<361xf32>) -> f32
      forsyde.yield %r : f32
    }
    forsyde.output %w : !s
  }
  forsyde.output %y : !s
}

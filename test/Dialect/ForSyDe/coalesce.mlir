// RUN: forsyde-opt %s --canonicalize | FileCheck %s

!s = !forsyde.signal<i32>
!v = !forsyde.signal<6xi32>

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr)
llvm.func @h(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// The order in the file does not matter.
// CHECK-LABEL: @chain(
// CHECK-NEXT: %[[Y:.*]] = forsyde.mapSY "a..c" (%in0)
// CHECK-NEXT: ^bb0(%[[X:.*]]: i32):
// CHECK-NEXT:   %[[A:.*]] = forsyde.call @f(%[[X]])
// CHECK-NEXT:   %[[B:.*]] = forsyde.call @g(%[[A]])
// CHECK-NEXT:   %[[C:.*]] = forsyde.call @f(%[[B]])
// CHECK-NEXT:   forsyde.yield %[[C]]
// CHECK-NEXT: }
// CHECK-NEXT: forsyde.output %[[Y]]
forsyde.network @chain(%x: !s) -> !s {
  %c = forsyde.mapSY "c" (%b) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a = forsyde.mapSY "a" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%a) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %c : !s
}

// CHECK-LABEL: @crossed_wires(
// CHECK-NEXT: forsyde.mapSY "a..b" (%in0)
// CHECK:      %[[A:.*]]:2 = forsyde.call @h
// CHECK-NEXT: forsyde.call @h(%[[A]]#1, %[[A]]#0)
// CHECK-NOT:  forsyde.mapSY
forsyde.network @crossed_wires(%x: !s) -> !s {
  %a:2 = forsyde.mapSY "a" (%x) : (!s) -> (!s, !s) {
  ^bb0(%t: i32):
    %r:2 = forsyde.call @h(%t) : (i32) -> (i32, i32)
    forsyde.yield %r#0, %r#1 : i32, i32
  }
  %b = forsyde.mapSY "b" (%a#1, %a#0) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %b : !s
}

// CHECK-LABEL: @both_on_the_host(
// CHECK-NEXT: forsyde.mapSY "a..b"
forsyde.network @both_on_the_host(%x: !s) -> !s {
  %a = forsyde.mapSY "a" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call host @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%a) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call host @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %b : !s
}

// CHECK-LABEL: @read_elsewhere(
// CHECK: forsyde.mapSY "a" (
// CHECK: forsyde.mapSY "b" (
forsyde.network @read_elsewhere(%x: !s) -> (!s, !s) {
  %a = forsyde.mapSY "a" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%a) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %a, %b : !s, !s
}

// CHECK-LABEL: @reads_another(
// CHECK: forsyde.mapSY "a" (
// CHECK: forsyde.mapSY "b" (
forsyde.network @reads_another(%x: !s) -> !s {
  %a = forsyde.mapSY "a" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%a, %x) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %b : !s
}

// CHECK-LABEL: @other_targets_and_effects(
// CHECK: forsyde.mapSY "a" (
// CHECK: forsyde.mapSY "b" (
// CHECK: forsyde.mapSY "c" (
// CHECK: forsyde.mapSY "d" (
forsyde.network @other_targets_and_effects(%x: !s) -> !s {
  %a = forsyde.mapSY "a" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%a) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call host @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %c = forsyde.mapSY "c" (%b) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %d = forsyde.mapSY "d" (%c) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %d : !s
}

// The first process's accesses, and the lanes that they need, stay.
// CHECK-LABEL: @parallel_chain(
// CHECK-NEXT: forsyde.parallelmapSY "a..b" [2, 3] (%in0) [#forsyde.window<[0, -1] to [0, 1] zero>]
// CHECK-NEXT: ^bb0(%[[X:.*]]: tensor<3xi32>):
// CHECK-NEXT:   %[[A:.*]] = forsyde.call @f(%[[X]])
// CHECK-NEXT:   forsyde.call @g(%[[A]])
// CHECK-NOT:  forsyde.parallelmapSY
forsyde.network @parallel_chain(%x: !v) -> !v {
  %a = forsyde.parallelmapSY "a" [2, 3] (%x)
      [#forsyde.window<[0, -1] to [0, 1] zero>] : (!v) -> !v {
  ^bb0(%t: tensor<3xi32>):
    %r = forsyde.call @f(%t) : (tensor<3xi32>) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.parallelmapSY "b" [6] (%a) [#forsyde.lane] : (!v) -> !v {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.output %b : !v
}

// CHECK-LABEL: @other_lanes(
// CHECK: forsyde.parallelmapSY "a" [6]
// CHECK: forsyde.parallelmapSY "b" [3]
forsyde.network @other_lanes(%x: !v) -> !v {
  %a = forsyde.parallelmapSY "a" [6] (%x) [#forsyde.lane] : (!v) -> !v {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.parallelmapSY "b" [3] (%a) [#forsyde.lane] : (!v) -> !v {
  ^bb0(%t: tensor<2xi32>):
    %r = forsyde.call @g(%t) : (tensor<2xi32>) -> tensor<2xi32>
    forsyde.yield %r : tensor<2xi32>
  }
  forsyde.output %b : !v
}

// CHECK-LABEL: @transposed(
// CHECK: forsyde.parallelmapSY "a" [6]
// CHECK: forsyde.parallelmapSY "b" [2, 3]
forsyde.network @transposed(%x: !v) -> !v {
  %a = forsyde.parallelmapSY "a" [6] (%x) [#forsyde.lane] : (!v) -> !v {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.parallelmapSY "b" [2, 3] (%a) [#forsyde.axes<[1, 0] of [3, 2]>]
      : (!v) -> !v {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output %b : !v
}

!none = !forsyde.signal<0xi32>

// CHECK-LABEL: @no_lanes(
// CHECK: forsyde.parallelmapSY "a" [0]
// CHECK: forsyde.parallelmapSY "b" [4, 0]
forsyde.network @no_lanes(%x: !none) -> !none {
  %a = forsyde.parallelmapSY "a" [0] (%x) [#forsyde.lane] : (!none) -> !none {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.parallelmapSY "b" [4, 0] (%a) [#forsyde.lane] : (!none) -> !none {
  ^bb0(%t: tensor<3xi32>):
    forsyde.yield %t : tensor<3xi32>
  }
  forsyde.output %b : !none
}

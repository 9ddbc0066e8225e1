// RUN: forsyde-opt %s --cse --canonicalize --cse | FileCheck %s

!s = !forsyde.signal<i32>

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @h(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-LABEL: @dead_chain_and_cycle(
// CHECK-NEXT: forsyde.output %in0
forsyde.network @dead_chain_and_cycle(%x: !s) -> !s {
  %a = forsyde.mapSY "a" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call host @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %sum = forsyde.mapSY "sum" (%a, %old) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %old = forsyde.delaySY "old" (%sum) initial dense<0> : tensor<1xi32> : !s
  %self = forsyde.delaySY "self" (%self) initial dense<1> : tensor<1xi32> : !s
  forsyde.output %x : !s
}

// CHECK-LABEL: @effects_keep_their_inputs(
// CHECK: forsyde.mapSY "sum"
// CHECK: forsyde.delaySY "old"
// CHECK-COUNT-2: forsyde.mapSY "print"
// CHECK: forsyde.mapSY "twice"
// CHECK-COUNT-2: forsyde.call effects @f
forsyde.network @effects_keep_their_inputs(%x: !s) {
  %sum = forsyde.mapSY "sum" (%x, %old) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %old = forsyde.delaySY "old" (%sum) initial dense<0> : tensor<1xi32> : !s
  %p = forsyde.mapSY "print" (%sum) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %q = forsyde.mapSY "print" (%sum) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  forsyde.mapSY "twice" (%x) : (!s) -> () {
  ^bb0(%t: i32):
    %a = forsyde.call effects @f(%t) : (i32) -> i32
    %b = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield
  }
  forsyde.output
}

// CHECK-LABEL: @loops_and_parameters(
// CHECK-NEXT: forsyde.parameter <"unread">
// CHECK-NEXT: forsyde.iterateSY "loud"
// CHECK-NOT: "quiet"
forsyde.network @loops_and_parameters(%x: !s) {
  %p = forsyde.parameter <"unread"> initial dense<0> : tensor<1xi32> : !s
  %loud = forsyde.iterateSY "loud" count 2 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%k: !s, %v: !s):
    %w = forsyde.mapSY "print" (%v) : (!s) -> !s {
    ^bb0(%t: i32):
      %r = forsyde.call effects @f(%t) : (i32) -> i32
      forsyde.yield %r : i32
    }
    forsyde.output %w : !s
  }
  %quiet = forsyde.iterateSY "quiet" count 2 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%k: !s, %v: !s):
    %w = forsyde.mapSY "step" (%v) : (!s) -> !s {
    ^bb0(%t: i32):
      %r = forsyde.call @f(%t) : (i32) -> i32
      forsyde.yield %r : i32
    }
    forsyde.output %w : !s
  }
  forsyde.output
}

// RUN: forsyde-opt %s --forsyde-split-sections | FileCheck %s
// RUN: forsyde-opt %s --forsyde-split-sections --canonicalize | FileCheck %s

!s = !forsyde.signal<i32>
!s2 = !forsyde.signal<2xi32>
!s4 = !forsyde.signal<4xi32>

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @h(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-LABEL: @scalar(
// CHECK-NEXT: %[[A:.*]] = forsyde.mapSY "m.0" split (%in0) : {{.*}} -> !forsyde.signal<2xi32>
// CHECK: %[[B:.*]] = forsyde.mapSY "m.1" split (%[[A]])
// CHECK: forsyde.output %[[B]], %in0
forsyde.network @scalar(%x: !s) -> (!s, !s) {
  %y:2 = forsyde.mapSY "m" (%x) : (!s) -> (!s, !s) {
  ^bb0(%t: i32):
    %a = forsyde.call @f(%t) : (i32) -> tensor<2xi32>
    %b = forsyde.call @f(%a) : (tensor<2xi32>) -> i32
    forsyde.yield %b, %t : i32, i32
  }
  forsyde.output %y#0, %y#1 : !s, !s
}

// CHECK-LABEL: @parallel(
// CHECK-NEXT: %[[A:.*]] = forsyde.parallelmapSY "m.0" split [4] (%in0) [#forsyde.lane]
// CHECK: %[[B:.*]] = forsyde.parallelmapSY "m.1" split [4] (%in1, %[[A]]) [#forsyde.whole, #forsyde.lane]
// CHECK: %[[C:.*]] = forsyde.parallelmapSY "m.2" split [4] (%in1) [#forsyde.whole]
// CHECK: forsyde.output %[[B]], %[[C]]
forsyde.network @parallel(%x: !s4, %gain: !s) -> (!s4, !s4) {
  %y:2 = forsyde.parallelmapSY "m" [4] (%x, %gain) [#forsyde.lane, #forsyde.whole]
      : (!s4, !s) -> (!s4, !s4) {
  ^bb0(%t: i32, %g: i32):
    %a = forsyde.call @f(%t) : (i32) -> i32
    %b = forsyde.call @h(%g, %a) : (i32, i32) -> i32
    forsyde.yield %b, %g : i32, i32
  }
  forsyde.output %y#0, %y#1 : !s4, !s4
}

// CHECK-LABEL: @already_apart(
// CHECK: forsyde.mapSY "a0" split
// CHECK: forsyde.mapSY "b0" split
// CHECK: forsyde.mapSY "b1" split
forsyde.network @already_apart(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b0 = forsyde.mapSY "b0" (%a0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b1 = forsyde.mapSY "b1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%b0, %b1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @effects(
// CHECK-NEXT: forsyde.parallelmapSY "m" [4]
// CHECK-NEXT: ^bb0
// CHECK-NEXT: forsyde.call effects
// CHECK-NEXT: forsyde.call effects
forsyde.network @effects(%x: !s4) -> !s4 {
  %y = forsyde.parallelmapSY "m" [4] (%x) [#forsyde.lane] : (!s4) -> !s4 {
  ^bb0(%t: i32):
    %a = forsyde.call effects @f(%t) : (i32) -> i32
    %b = forsyde.call effects @f(%a) : (i32) -> i32
    forsyde.yield %b : i32
  }
  forsyde.output %y : !s4
}

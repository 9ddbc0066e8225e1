// RUN: forsyde-opt %s --canonicalize | FileCheck %s

!s = !forsyde.signal<i32>
!s2 = !forsyde.signal<2xi32>
!s3 = !forsyde.signal<3xi32>
!s4 = !forsyde.signal<4xi32>

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr)
llvm.func @h(!llvm.ptr, !llvm.ptr, !llvm.ptr)

// CHECK-LABEL: @chains(
// CHECK-NEXT: %[[Y:.*]] = forsyde.parallelmapSY "a0..b0" [2] (%in0) [#forsyde.lane]
// CHECK-NEXT: ^bb0(%[[X:.*]]: i32):
// CHECK-NEXT:   %[[A:.*]] = forsyde.call @f(%[[X]])
// CHECK-NEXT:   %[[B:.*]] = forsyde.call @g(%[[A]])
// CHECK-NEXT:   forsyde.yield %[[B]]
// CHECK-NEXT: }
// CHECK-NEXT: forsyde.output %[[Y]]
forsyde.network @chains(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b0 = forsyde.mapSY "b0" (%a0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b1 = forsyde.mapSY "b1" (%a1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%b0, %b1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @permuted(
// CHECK-NEXT: %[[U:.*]]:2 = forsyde.unzipSY "u" (%in0)
// CHECK-NEXT: %[[Z:.*]] = forsyde.zipSY "a1.in" (%[[U]]#1, %[[U]]#0)
// CHECK-NEXT: %[[Y:.*]] = forsyde.parallelmapSY "a1" [2] (%[[Z]])
// CHECK: forsyde.output %[[Y]]
forsyde.network @permuted(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a1, %a0) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @one_differs(
// CHECK-NEXT: %[[U:.*]]:2 = forsyde.unzipSY "u" (%in0) : {{.*}} -> (!forsyde.signal<2xi32>, !forsyde.signal<i32>)
// CHECK-NEXT: %[[B:.*]] = forsyde.mapSY "b" (%[[U]]#1)
// CHECK: %[[A:.*]] = forsyde.parallelmapSY "a0" [2] (%[[U]]#0)
// CHECK: forsyde.zipSY "z" (%[[A]], %[[B]])
forsyde.network @one_differs(%x: !s3) -> !s3 {
  %u:3 = forsyde.unzipSY "u" (%x) : (!s3) -> (!s, !s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%u#2) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1, %b) : (!s, !s, !s) -> !s3
  forsyde.output %z : !s3
}

// CHECK-LABEL: @read_elsewhere(
// CHECK-NEXT: %[[Y:.*]] = forsyde.parallelmapSY "a0" [2] (%in0)
// CHECK: %[[U:.*]]:2 = forsyde.unzipSY "a0.out" (%[[Y]])
// CHECK-NEXT: forsyde.output %[[Y]], %[[U]]#1
forsyde.network @read_elsewhere(%x: !s2) -> (!s2, !s) {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z, %a1 : !s2, !s
}

// CHECK-LABEL: @two_unzips_and_a_shared_input(
// CHECK-NEXT: %[[A:.*]] = forsyde.parallelmapSY "a0" [2] (%in0, %in1) [#forsyde.lane, #forsyde.lane]
// CHECK: %[[B:.*]] = forsyde.parallelmapSY "b0" [2] (%in2, %[[A]]) [#forsyde.whole, #forsyde.lane]
// CHECK: forsyde.output %[[B]]
forsyde.network @two_unzips_and_a_shared_input(%x: !s2, %y: !s2, %gain: !s) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %v:2 = forsyde.unzipSY "v" (%y) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0, %v#0) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1, %v#1) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %b0 = forsyde.mapSY "b0" (%gain, %a0) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %b1 = forsyde.mapSY "b1" (%gain, %a1) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%b0, %b1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @own_constants(
// CHECK-NEXT: %[[K:.*]] = forsyde.constantSY "a0.in" dense<[3, 5]>
// CHECK-NEXT: forsyde.parallelmapSY "a0" [2] (%in0, %[[K]]) [#forsyde.whole, #forsyde.lane]
forsyde.network @own_constants(%x: !s) -> !s2 {
  %k0 = forsyde.constantSY "k0" dense<3> : tensor<1xi32> : !s
  %k1 = forsyde.constantSY "k1" dense<5> : tensor<1xi32> : !s
  %a0 = forsyde.mapSY "a0" (%x, %k0) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%x, %k1) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @own_feedback_and_two_zips(
// CHECK-NEXT: %[[OLD:.*]] = forsyde.delaySY "d0" (%[[SUM:.*]]) initial dense<[10, 20]>
// CHECK-NEXT: %[[SUM]] = forsyde.parallelmapSY "a0" [2] (%in0, %[[OLD]]) [#forsyde.lane, #forsyde.lane]
// CHECK: }
// CHECK-NEXT: forsyde.output %[[SUM]], %[[OLD]]
forsyde.network @own_feedback_and_two_zips(%x: !s2) -> (!s2, !s2) {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0, %d0) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %d0 = forsyde.delaySY "d0" (%a0) initial dense<10> : tensor<1xi32> : !s
  %a1 = forsyde.mapSY "a1" (%u#1, %d1) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %d1 = forsyde.delaySY "d1" (%a1) initial dense<20> : tensor<1xi32> : !s
  %sums = forsyde.zipSY "sums" (%a0, %a1) : (!s, !s) -> !s2
  %olds = forsyde.zipSY "olds" (%d0, %d1) : (!s, !s) -> !s2
  forsyde.output %sums, %olds : !s2, !s2
}

// The difference is behind the equal delays that the zip reads.
// CHECK-LABEL: @one_feedback_differs(
// CHECK: %[[B:.*]] = forsyde.delaySY "d2"
// CHECK: forsyde.parallelmapSY "a0" [2]
// CHECK: %[[A:.*]] = forsyde.delaySY "d0" ({{.*}}) initial dense<[1, 2]>
// CHECK-NEXT: forsyde.zipSY "z" (%[[A]], %[[B]])
forsyde.network @one_feedback_differs() -> !s3 {
  %a0 = forsyde.mapSY "a0" (%d0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %d0 = forsyde.delaySY "d0" (%a0) initial dense<1> : tensor<1xi32> : !s
  %a1 = forsyde.mapSY "a1" (%d1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %d1 = forsyde.delaySY "d1" (%a1) initial dense<2> : tensor<1xi32> : !s
  %a2 = forsyde.mapSY "a2" (%d2) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %d2 = forsyde.delaySY "d2" (%a2) initial dense<3> : tensor<1xi32> : !s
  %z = forsyde.zipSY "z" (%d0, %d1, %d2) : (!s, !s, !s) -> !s3
  forsyde.output %z : !s3
}

// CHECK-LABEL: @own_delay_of_a_shared_input(
// CHECK-NEXT: %[[COPIES:.*]] = forsyde.parallelmapSY "d0.in" [2] (%in0) [#forsyde.whole]
// CHECK: forsyde.delaySY "d0" (%[[COPIES]]) initial dense<[1, 2]>
forsyde.network @own_delay_of_a_shared_input(%x: !s) -> !s2 {
  %d0 = forsyde.delaySY "d0" (%x) initial dense<1> : tensor<1xi32> : !s
  %d1 = forsyde.delaySY "d1" (%x) initial dense<2> : tensor<1xi32> : !s
  %z = forsyde.zipSY "z" (%d0, %d1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @inside_wide_feedback(
// CHECK-NEXT: %[[OLD:.*]] = forsyde.delaySY "d" (%[[NEW:.*]]) initial
// CHECK-NEXT: %[[NEW]] = forsyde.parallelmapSY "a0" [2] (%[[OLD]])
forsyde.network @inside_wide_feedback() -> !s2 {
  %d = forsyde.delaySY "d" (%z) initial dense<[1, 2]> : tensor<2xi32> : !s2
  %u:2 = forsyde.unzipSY "u" (%d) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @own_unzip(
// CHECK-NEXT: %[[A:.*]] = forsyde.parallelmapSY "a0" [2] (%in0)
// CHECK: %[[U:.*]]:4 = forsyde.unzipSY "a0.out" (%[[A]])
// CHECK-NEXT: %[[P:.*]] = forsyde.zipSY "b0.in" (%[[U]]#0, %[[U]]#2)
// CHECK-NEXT: %[[Q:.*]] = forsyde.zipSY "b0.in" (%[[U]]#1, %[[U]]#3)
// CHECK-NEXT: forsyde.parallelmapSY "b0" [2] (%[[P]], %[[Q]])
forsyde.network @own_unzip(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s2 {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> tensor<2xi32>
    forsyde.yield %r : tensor<2xi32>
  }
  %v0:2 = forsyde.unzipSY "v0" (%a0) : (!s2) -> (!s, !s)
  %b0 = forsyde.mapSY "b0" (%v0#0, %v0#1) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s2 {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> tensor<2xi32>
    forsyde.yield %r : tensor<2xi32>
  }
  %v1:2 = forsyde.unzipSY "v1" (%a1) : (!s2) -> (!s, !s)
  %b1 = forsyde.mapSY "b1" (%v1#0, %v1#1) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%b0, %b1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @rows(
// CHECK-NEXT: %[[Y:.*]] = forsyde.parallelmapSY "a0" [4] (%in0)
// CHECK: forsyde.output %[[Y]]
forsyde.network @rows(%x: !s4) -> !s4 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s4) -> (!s2, !s2)
  %a0 = forsyde.parallelmapSY "a0" [2] (%u#0) [#forsyde.lane] : (!s2) -> !s2 {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.parallelmapSY "a1" [2] (%u#1) [#forsyde.lane] : (!s2) -> !s2 {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s2, !s2) -> !s4
  forsyde.output %z : !s4
}

//===----------------------------------------------------------------------===//
// What must stay apart
//===----------------------------------------------------------------------===//

// CHECK-LABEL: @all_differ(
// CHECK-NOT: parallelmapSY
forsyde.network @all_differ(%x: !s3) -> !s3 {
  %u:3 = forsyde.unzipSY "u" (%x) : (!s3) -> (!s, !s, !s)
  %a = forsyde.mapSY "a" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %c = forsyde.mapSY "c" (%u#2) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call host @g(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a, %b, %c) : (!s, !s, !s) -> !s3
  forsyde.output %z : !s3
}

// CHECK-LABEL: @arguments_swapped(
// CHECK-NOT: parallelmapSY
forsyde.network @arguments_swapped(%x: !s2, %y: !s) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a = forsyde.mapSY "a" (%u#0, %y) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %b = forsyde.mapSY "b" (%u#1, %y) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%q, %p) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a, %b) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @effects(
// CHECK-NOT: parallelmapSY
forsyde.network @effects(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%u#1) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call effects @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @separate_inputs(
// CHECK-NOT: parallelmapSY
forsyde.network @separate_inputs(%x: !s, %y: !s) -> !s2 {
  %a0 = forsyde.mapSY "a0" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%y) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @one_lane_reads_another(
// CHECK-NOT: parallelmapSY
forsyde.network @one_lane_reads_another(%x: !s) -> !s2 {
  %a0 = forsyde.mapSY "a0" (%x) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %a1 = forsyde.mapSY "a1" (%a0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// Rolling would turn this pipeline into feedback.
// CHECK-LABEL: @one_lane_reaches_another(
// CHECK-NOT: parallelmapSY
forsyde.network @one_lane_reaches_another(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %a0 = forsyde.mapSY "a0" (%u#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %d = forsyde.delaySY "d" (%a0) initial dense<0> : tensor<1xi32> : !s
  %w = forsyde.zipSY "w" (%d, %u#1) : (!s, !s) -> !s2
  %e = forsyde.delaySY "e" (%w) initial dense<0> : tensor<2xi32> : !s2
  %v:2 = forsyde.unzipSY "v" (%e) : (!s2) -> (!s, !s)
  %a1 = forsyde.mapSY "a1" (%v#0) : (!s) -> !s {
  ^bb0(%t: i32):
    %r = forsyde.call @f(%t) : (i32) -> i32
    forsyde.yield %r : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @delay_line(
// CHECK-NEXT: %[[D0:.*]] = forsyde.delaySY "d0" (%in0)
// CHECK-NEXT: %[[D1:.*]] = forsyde.delaySY "d1" (%[[D0]])
// CHECK-NEXT: forsyde.zipSY "z" (%in0, %[[D0]], %[[D1]])
forsyde.network @delay_line(%x: !s) -> !s3 {
  %d0 = forsyde.delaySY "d0" (%x) initial dense<0> : tensor<1xi32> : !s
  %d1 = forsyde.delaySY "d1" (%d0) initial dense<0> : tensor<1xi32> : !s
  %z = forsyde.zipSY "z" (%x, %d0, %d1) : (!s, !s, !s) -> !s3
  forsyde.output %z : !s3
}

// CHECK-LABEL: @windows_have_their_own_borders(
// CHECK-COUNT-2: forsyde.parallelmapSY "a{{.}}" [2]
forsyde.network @windows_have_their_own_borders(%x: !s4) -> !s4 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s4) -> (!s2, !s2)
  %a0 = forsyde.parallelmapSY "a0" [2] (%u#0) [#forsyde.window<[1] to [1] wrap>] : (!s2) -> !s2 {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %a1 = forsyde.parallelmapSY "a1" [2] (%u#1) [#forsyde.window<[1] to [1] wrap>] : (!s2) -> !s2 {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %z = forsyde.zipSY "z" (%a0, %a1) : (!s2, !s2) -> !s4
  forsyde.output %z : !s4
}

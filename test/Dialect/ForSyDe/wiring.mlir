// RUN: forsyde-opt %s --canonicalize | FileCheck %s

!s = !forsyde.signal<i32>
!s0 = !forsyde.signal<0xi32>
!s2 = !forsyde.signal<2xi32>
!s3 = !forsyde.signal<3xi32>
!s4 = !forsyde.signal<4xi32>

// CHECK-LABEL: @single_pieces(
// CHECK-NEXT: forsyde.output %in0
forsyde.network @single_pieces(%x: !s2) -> !s2 {
  %z = forsyde.zipSY "z" (%x) : (!s2) -> !s2
  %u = forsyde.unzipSY "u" (%z) : (!s2) -> !s2
  forsyde.output %u : !s2
}

// CHECK-LABEL: @zip_of_unzip(
// CHECK-NEXT: %[[U:.*]]:2 = forsyde.unzipSY "u" (%in0)
// CHECK-NEXT: %[[Z:.*]] = forsyde.zipSY "z" (%in1, %in0)
// CHECK-NEXT: forsyde.output %[[Z]], %[[U]]#0
forsyde.network @zip_of_unzip(%x: !s2, %y: !s) -> (!s3, !s) {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %z = forsyde.zipSY "z" (%y, %u#0, %u#1) : (!s, !s, !s) -> !s3
  forsyde.output %z, %u#0 : !s3, !s
}

// CHECK-LABEL: @swap(
// CHECK-NEXT: %[[U:.*]]:2 = forsyde.unzipSY "u" (%in0)
// CHECK-NEXT: forsyde.zipSY "z" (%[[U]]#1, %[[U]]#0)
forsyde.network @swap(%x: !s2) -> !s2 {
  %u:2 = forsyde.unzipSY "u" (%x) : (!s2) -> (!s, !s)
  %z = forsyde.zipSY "z" (%u#1, %u#0) : (!s, !s) -> !s2
  forsyde.output %z : !s2
}

// CHECK-LABEL: @rotate(
// CHECK-NEXT: %[[U:.*]]:2 = forsyde.unzipSY "u" (%in0) : {{.*}} -> (!forsyde.signal<i32>, !forsyde.signal<3xi32>)
// CHECK-NEXT: forsyde.zipSY "z" (%[[U]]#1, %[[U]]#0)
forsyde.network @rotate(%x: !s4) -> !s4 {
  %u:4 = forsyde.unzipSY "u" (%x) : (!s4) -> (!s, !s, !s, !s)
  %z = forsyde.zipSY "z" (%u#1, %u#2, %u#3, %u#0) : (!s, !s, !s, !s) -> !s4
  forsyde.output %z : !s4
}

// CHECK-LABEL: @cut_still_needed(
// CHECK-NEXT: %[[U:.*]]:3 = forsyde.unzipSY
// CHECK-NEXT: forsyde.zipSY "z" (%[[U]]#0, %[[U]]#1)
forsyde.network @cut_still_needed(%x: !s3) -> (!s2, !s) {
  %u:3 = forsyde.unzipSY "u" (%x) : (!s3) -> (!s, !s, !s)
  %z = forsyde.zipSY "z" (%u#0, %u#1) : (!s, !s) -> !s2
  forsyde.output %z, %u#0 : !s2, !s
}

// CHECK-LABEL: @unzip_of_zip(
// CHECK-NEXT: %[[Z:.*]] = forsyde.zipSY "z" (%in0, %in1)
// CHECK-NEXT: %[[U:.*]]:2 = forsyde.unzipSY "u" (%in3)
// CHECK-NEXT: forsyde.output %[[Z]], %in2, %[[U]]#0, %[[U]]#1
forsyde.network @unzip_of_zip(%a: !s, %b: !s, %c: !s, %d: !s2) -> (!s2, !s, !s, !s) {
  %z = forsyde.zipSY "z" (%a, %b, %c, %d) : (!s, !s, !s, !s2) -> !forsyde.signal<5xi32>
  %u:4 = forsyde.unzipSY "u" (%z) : (!forsyde.signal<5xi32>) -> (!s2, !s, !s, !s)
  forsyde.output %u#0, %u#1, %u#2, %u#3 : !s2, !s, !s, !s
}

// CHECK-LABEL: @no_common_boundary(
// CHECK-NEXT: %[[Z:.*]] = forsyde.zipSY "z" (%in0, %in1)
// CHECK-NEXT: forsyde.unzipSY "u" (%[[Z]])
forsyde.network @no_common_boundary(%a: !s, %b: !s2) -> (!s2, !s) {
  %z = forsyde.zipSY "z" (%a, %b) : (!s, !s2) -> !s3
  %u:2 = forsyde.unzipSY "u" (%z) : (!s3) -> (!s2, !s)
  forsyde.output %u#0, %u#1 : !s2, !s
}

// CHECK-LABEL: @empty_pieces(
// CHECK-NEXT: %[[Z:.*]] = forsyde.zipSY "z" (%in0, %in1)
// CHECK-NEXT: forsyde.unzipSY "u" (%[[Z]])
forsyde.network @empty_pieces(%a: !s0, %b: !s2) -> (!s2, !s0) {
  %z = forsyde.zipSY "z" (%a, %b) : (!s0, !s2) -> !s2
  %u:2 = forsyde.unzipSY "u" (%z) : (!s2) -> (!s2, !s0)
  forsyde.output %u#0, %u#1 : !s2, !s0
}

// CHECK-LABEL: @nested(
// CHECK-NEXT: forsyde.zipSY "c" (%in1, %in0, %in1, %in0)
// CHECK-NEXT: forsyde.output
forsyde.network @nested(%x: !s, %y: !s) -> !s4 {
  %a = forsyde.zipSY "a" (%x, %y) : (!s, !s) -> !s2
  %b = forsyde.zipSY "b" (%y, %a) : (!s, !s2) -> !s3
  %c = forsyde.zipSY "c" (%b, %x) : (!s3, !s) -> !s4
  forsyde.output %c : !s4
}

// CHECK-LABEL: @nested_and_read_elsewhere(
// CHECK-NEXT: %[[A:.*]] = forsyde.zipSY "a" (%in0, %in1)
// CHECK-NEXT: forsyde.zipSY "b" (%in1, %[[A]])
forsyde.network @nested_and_read_elsewhere(%x: !s, %y: !s) -> (!s2, !s3) {
  %a = forsyde.zipSY "a" (%x, %y) : (!s, !s) -> !s2
  %b = forsyde.zipSY "b" (%y, %a) : (!s, !s2) -> !s3
  forsyde.output %a, %b : !s2, !s3
}

// CHECK-LABEL: @nested_unzips(
// CHECK-NEXT: %[[U:.*]]:4 = forsyde.unzipSY "a" (%in0)
// CHECK-NEXT: forsyde.output %[[U]]#0, %[[U]]#1, %[[U]]#2, %[[U]]#3
forsyde.network @nested_unzips(%x: !s4) -> (!s, !s, !s, !s) {
  %a:2 = forsyde.unzipSY "a" (%x) : (!s4) -> (!s3, !s)
  %b:2 = forsyde.unzipSY "b" (%a#0) : (!s3) -> (!s, !s2)
  %c:2 = forsyde.unzipSY "c" (%b#1) : (!s2) -> (!s, !s)
  forsyde.output %b#0, %c#0, %c#1, %a#1 : !s, !s, !s, !s
}

// CHECK-LABEL: @piece_read_whole_too(
// CHECK-NEXT: %[[A:.*]]:2 = forsyde.unzipSY "a" (%in0)
// CHECK-NEXT: forsyde.unzipSY "b" (%[[A]]#0)
forsyde.network @piece_read_whole_too(%x: !s3) -> (!s2, !s) {
  %a:2 = forsyde.unzipSY "a" (%x) : (!s3) -> (!s2, !s)
  %b:2 = forsyde.unzipSY "b" (%a#0) : (!s2) -> (!s, !s)
  forsyde.output %a#0, %b#1 : !s2, !s
}

!bit = !forsyde.signal<i1>
!long = !forsyde.signal<f80>
!pair = !forsyde.record<"Pair", size 2, align 1, [<"v" : tensor<2xi8> at 0>]>

// CHECK-LABEL: @constants(
// CHECK-NEXT: forsyde.constantSY "ints" dense<[7, 7, 7, -1]> : tensor<4xi32>
// CHECK-NEXT: forsyde.constantSY "bits" dense<[true, false, true]> : tensor<3xi1>
// CHECK-NEXT: forsyde.constantSY "longs" dense<[1.500000e+00, -2.000000e+00]> : tensor<2xf80>
// CHECK-NEXT: forsyde.constantSY "pairs" dense<[1, 2, 3, 3]> : tensor<4xi8>
// CHECK-NEXT: forsyde.output
forsyde.network @constants() -> (!s4, !forsyde.signal<3xi1>,
    !forsyde.signal<2xf80>, !forsyde.signal<2x!pair>) {
  %a = forsyde.constantSY "a" dense<7> : tensor<3xi32> : !s3
  %b = forsyde.constantSY "b" dense<-1> : tensor<1xi32> : !s
  %ints = forsyde.zipSY "ints" (%a, %b) : (!s3, !s) -> !s4
  %t = forsyde.constantSY "t" dense<true> : tensor<1xi1> : !bit
  %f = forsyde.constantSY "f" dense<false> : tensor<1xi1> : !bit
  %bits = forsyde.zipSY "bits" (%t, %f, %t) : (!bit, !bit, !bit) -> !forsyde.signal<3xi1>
  %c = forsyde.constantSY "c" dense<1.5> : tensor<1xf80> : !long
  %d = forsyde.constantSY "d" dense<-2.0> : tensor<1xf80> : !long
  %longs = forsyde.zipSY "longs" (%c, %d) : (!long, !long) -> !forsyde.signal<2xf80>
  %p = forsyde.constantSY "p" dense<[1, 2]> : tensor<2xi8> : !forsyde.signal<!pair>
  %q = forsyde.constantSY "q" dense<3> : tensor<2xi8> : !forsyde.signal<!pair>
  %pairs = forsyde.zipSY "pairs" (%p, %q)
      : (!forsyde.signal<!pair>, !forsyde.signal<!pair>) -> !forsyde.signal<2x!pair>
  forsyde.output %ints, %bits, %longs, %pairs
      : !s4, !forsyde.signal<3xi1>, !forsyde.signal<2xf80>, !forsyde.signal<2x!pair>
}

!big = !forsyde.signal<4000000000xi32>
!bigger = !forsyde.signal<8000000000xi32>

// CHECK-LABEL: @large_splats(
// CHECK: forsyde.constantSY "same" dense<1> : tensor<8000000000xi32>
// CHECK: forsyde.zipSY "mixed"
forsyde.network @large_splats() -> (!bigger, !bigger) {
  %a = forsyde.constantSY "a" dense<1> : tensor<4000000000xi32> : !big
  %b = forsyde.constantSY "b" dense<2> : tensor<4000000000xi32> : !big
  %same = forsyde.zipSY "same" (%a, %a) : (!big, !big) -> !bigger
  %mixed = forsyde.zipSY "mixed" (%a, %b) : (!big, !big) -> !bigger
  forsyde.output %same, %mixed : !bigger, !bigger
}

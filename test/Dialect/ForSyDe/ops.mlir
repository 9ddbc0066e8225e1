// RUN: forsyde-opt %s | forsyde-opt | FileCheck %s
// RUN: forsyde-opt %s --mlir-print-op-generic | forsyde-opt | FileCheck %s
// RUN: forsyde-opt %s --emit-bytecode | forsyde-opt | FileCheck %s

!f = !forsyde.signal<f32>
!i = !forsyde.signal<i32>
!grid = !forsyde.signal<12xf32>
!point = !forsyde.record<"Point", size 16, align 4,
                         [<"x" : f32 at 0>, <"tag" : tensor<2x4xui8> at 4>]>

// CHECK: module attributes {forsyde.version = 1 : i64}
module attributes {forsyde.version = 1} {

func.func private @add(i32, i32) -> i32
func.func private @halves(memref<2x2xi8>, memref<2xi8>) -> i8
llvm.func @unary(!llvm.ptr, !llvm.ptr)

// CHECK-LABEL: forsyde.network private @ports(
// CHECK-SAME: %image: !forsyde.signal<6xi8> {forsyde.port = #forsyde.port<"image" shape [2, 3] c_type "char">}
// CHECK-SAME: %in1: !forsyde.signal<f80>
// CHECK-SAME: %in2: !forsyde.signal<2x!forsyde.record<"Point", size 16, align 4, [<"x" : f32 at 0>, <"tag" : tensor<2x4xui8> at 4>]>>)
// CHECK-SAME: -> (!forsyde.signal<f80> {forsyde.port = #forsyde.port<"y">})
forsyde.network private @ports(
    %a: !forsyde.signal<6xi8>
        {forsyde.port = #forsyde.port<"image" shape [2, 3] c_type "char">},
    %b: !forsyde.signal<1xf80>, %c: !forsyde.signal<2x!point>)
    -> (!forsyde.signal<f80> {forsyde.port = #forsyde.port<"y">}) {
  // CHECK: forsyde.output %in1 : !forsyde.signal<f80>
  forsyde.output %b : !forsyde.signal<f80>
}

// CHECK-LABEL: @feedback
forsyde.network private @feedback(%x: !i) -> !i {
  // CHECK: %[[SUM:.*]] = forsyde.mapSY "sum" split (%in0, %[[OLD:.*]]) :
  %sum = forsyde.mapSY "sum" split (%x, %old) : (!i, !i) -> !i {
  ^bb0(%a: i32, %b: i32):
    // CHECK: forsyde.call @add(%{{.*}}, %{{.*}}) : (i32, i32) -> i32
    %c = forsyde.call @add(%a, %b) : (i32, i32) -> i32
    // CHECK: forsyde.call host @unary
    %d = forsyde.call host @unary(%c) : (i32) -> i32
    // CHECK: forsyde.call effects @unary
    %e = forsyde.call effects @unary(%d) : (i32) -> i32
    forsyde.yield %e : i32
  }
  // CHECK: %[[OLD]] = forsyde.delaySY "z" (%[[SUM]]) initial dense<7> : tensor<1xi32> : !forsyde.signal<i32>
  %old = forsyde.delaySY "z" (%sum) initial dense<7> : tensor<1xi32> : !i
  forsyde.output %sum : !i
}

// CHECK-LABEL: @accesses
forsyde.network private @accesses(%x: !grid) {
  // CHECK: forsyde.parallelmapSY "all" [3, 4] (%in0, %in0, %in0, %in0, %in0, %in0)
  // CHECK-SAME: [#forsyde.lane, #forsyde.axes<[1, 0] of [4, 3]>, #forsyde.axes<[-1, 1] of [3, 4]>, #forsyde.whole, #forsyde.window<[-1, 0] to [1, 1] mirror>, #forsyde.history<5>]
  %y = forsyde.parallelmapSY "all" [3, 4] (%x, %x, %x, %x, %x, %x)
      [#forsyde.lane, #forsyde.axes<[1, 0] of [4, 3]>,
       #forsyde.axes<[-1, 1] of [3, 4]>, #forsyde.whole,
       #forsyde.window<[-1, 0] to [1, 1] mirror>, #forsyde.history<5>]
      : (!grid, !grid, !grid, !grid, !grid, !grid) -> !forsyde.signal<60xf32> {
  ^bb0(%a: f32, %b: f32, %c: tensor<3xf32>, %d: tensor<12xf32>,
       %e: tensor<6xf32>, %f: tensor<5xf32>):
    forsyde.yield %f : tensor<5xf32>
  }
  forsyde.output
}

// CHECK-LABEL: @wiring
forsyde.network private @wiring(%x: !forsyde.signal<2xui8>) {
  // CHECK: %[[Z:.*]] = forsyde.zipSY "z" (%in0, %in0)
  %z = forsyde.zipSY "z" (%x, %x)
      : (!forsyde.signal<2xui8>, !forsyde.signal<2xui8>) -> !forsyde.signal<4xui8>
  // CHECK: forsyde.unzipSY "u" (%[[Z]])
  %u:2 = forsyde.unzipSY "u" (%z)
      : (!forsyde.signal<4xui8>) -> (!forsyde.signal<ui8>, !forsyde.signal<3xui8>)
  // CHECK: forsyde.call @halves(%{{.*}}) : (tensor<4xui8>) -> (tensor<2xui8>, ui8)
  forsyde.mapSY "m" (%z) : (!forsyde.signal<4xui8>) -> () {
  ^bb0(%a: tensor<4xui8>):
    %b:2 = forsyde.call @halves(%a) : (tensor<4xui8>) -> (tensor<2xui8>, ui8)
    forsyde.yield
  }
  forsyde.output
}

// CHECK-LABEL: @sources
forsyde.network private @sources() {
  // CHECK: forsyde.constantSY "k" dense<0> : tensor<16xi8> : !forsyde.signal<!forsyde.record<"Point"
  %k = forsyde.constantSY "k" dense<0> : tensor<16xi8> : !forsyde.signal<!point>
  // CHECK: forsyde.parameter <"gain"> initial dense<1.000000e+00> : tensor<1xf32>
  %g = forsyde.parameter <"gain"> initial dense<1.0> : tensor<1xf32> : !f
  // CHECK: forsyde.indexSY "at" [2, 3] : !forsyde.signal<6xi32>, !forsyde.signal<6xi32>
  %r, %c = forsyde.indexSY "at" [2, 3] : !forsyde.signal<6xi32>, !forsyde.signal<6xi32>
  forsyde.output
}

// CHECK-LABEL: @folds
forsyde.network private @folds(%x: !forsyde.signal<8xi32>) {
  // CHECK: %[[R:.*]] = forsyde.reduceSY "r" associative rows_of 4 (%in0)
  %r = forsyde.reduceSY "r" associative rows_of 4 (%x)
      : (!forsyde.signal<8xi32>) -> !forsyde.signal<2xi32> {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  // CHECK: %[[P:.*]] = forsyde.prefixSY "p" rows_of 2 (%in0)
  %p = forsyde.prefixSY "p" rows_of 2 (%x)
      : (!forsyde.signal<8xi32>) -> !forsyde.signal<8xi32> {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  // CHECK: forsyde.accumulateSY "total" associative (%in0)
  %total = forsyde.accumulateSY "total" associative (%x)
      : (!forsyde.signal<8xi32>) -> !forsyde.signal<8xi32> {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  // CHECK: forsyde.tickSY "now" : !forsyde.signal<i64>
  %now = forsyde.tickSY "now" : !forsyde.signal<i64>
  // CHECK: forsyde.scatterSY "s" (%[[R]], %in0, %[[P]])
  %s = forsyde.scatterSY "s" (%r, %x, %p)
      : (!forsyde.signal<2xi32>, !forsyde.signal<8xi32>, !forsyde.signal<8xi32>)
      -> !forsyde.signal<2xi32> {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %b : i32
  }
  forsyde.output
}

// CHECK-LABEL: forsyde.network @top
forsyde.network @top(%x: !i) -> !i {
  // CHECK: %[[Y:.*]] = forsyde.instance "acc" @feedback(%in0)
  %y = forsyde.instance "acc" @feedback(%x) : (!i) -> !i
  // CHECK: forsyde.iterateSY "loop" count 3 (%[[Y]]) feeds [0, -1] stop 1 :
  %z:2 = forsyde.iterateSY "loop" count 3 (%y) feeds [0, -1] stop 1 : (!i) -> (!i, !i) {
  ^bb0(%k: !i, %v: !i):
    forsyde.output %v, %k : !i, !i
  }
  forsyde.output %z#0 : !i
}

}

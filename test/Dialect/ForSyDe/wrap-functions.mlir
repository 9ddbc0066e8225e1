// RUN: forsyde-opt %s --forsyde-wrap-functions --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func private @exp_by_value(
func.func @exp(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}

// CHECK-LABEL: func.func private @mixed_by_value(
// CHECK: call @exp_by_value(
func.func @mixed(%flag: i1, %in: memref<2x2xf32>, %out: memref<3xf32>) -> i1 {
  %c0 = arith.constant 0 : index
  %x = memref.load %in[%c0, %c0] : memref<2x2xf32>
  %y = call @exp(%x) : (f32) -> f32
  memref.store %y, %out[%c0] : memref<3xf32>
  return %flag : i1
}

// The pointers are in the call's order, whichever results are arrays.
// CHECK: llvm.func internal @mixed_by_pointer(%[[FLAG:.*]]: !llvm.ptr, %[[IN:.*]]: !llvm.ptr, %[[SAME:.*]]: !llvm.ptr, %[[OUT:.*]]: !llvm.ptr)
// CHECK: %[[BYTE:.*]] = llvm.load %[[FLAG]] : !llvm.ptr -> i8
// CHECK: %[[BIT:.*]] = llvm.icmp "ne" %[[BYTE]]
// CHECK: llvm.insertvalue %[[IN]]
// CHECK: %[[A:.*]] = builtin.unrealized_conversion_cast {{.*}} to memref<2x2xf32>
// CHECK: llvm.insertvalue %[[OUT]]
// CHECK: %[[B:.*]] = builtin.unrealized_conversion_cast {{.*}} to memref<3xf32>
// CHECK: %[[RESULT:.*]] = func.call @mixed_by_value(%[[BIT]], %[[A]], %[[B]])
// CHECK: %[[WIDE:.*]] = llvm.zext %[[RESULT]] : i1 to i8
// CHECK: llvm.store %[[WIDE]], %[[SAME]]

func.func @precise(%x: f32) -> f32 {
  %wide = arith.extf %x : f32 to f80
  %y = arith.truncf %wide : f80 to f32
  return %y : f32
}

llvm.func @imported(!llvm.ptr)

// CHECK-LABEL: forsyde.network @top
// CHECK: forsyde.call @mixed_by_pointer(
// CHECK: forsyde.call @mixed_by_pointer(
// CHECK: forsyde.call host @precise_by_pointer(
// CHECK: forsyde.call @imported(
forsyde.network @top(%flag: !forsyde.signal<i1>, %x: !forsyde.signal<4xf32>,
                     %y: !forsyde.signal<f32>) {
  forsyde.mapSY "m" (%flag, %x, %y)
      : (!forsyde.signal<i1>, !forsyde.signal<4xf32>, !forsyde.signal<f32>) -> () {
  ^bb0(%a: i1, %b: tensor<4xf32>, %c: f32):
    %p:2 = forsyde.call @mixed(%a, %b) : (i1, tensor<4xf32>) -> (i1, tensor<3xf32>)
    %q:2 = forsyde.call @mixed(%a, %b) : (i1, tensor<4xf32>) -> (i1, tensor<3xf32>)
    %r = forsyde.call @precise(%c) : (f32) -> f32
    forsyde.call @imported(%r) : (f32) -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

// expected-error @below {{function 'f' has no body}}
func.func private @f()

forsyde.network @top() {
  forsyde.mapSY "m" () : () -> () {
    forsyde.call @f() : () -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

func.func @f() {
  // expected-error @below {{function 'f' uses 'memref.alloc', which is not supported}}
  %heap = memref.alloc() : memref<4xf32>
  return
}

forsyde.network @top() {
  forsyde.mapSY "m" () : () -> () {
    forsyde.call @f() : () -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

func.func @f() {
  // expected-error @below {{function 'f' uses 'tensor<2xf32>', which is not supported}}
  %table = arith.constant dense<1.0> : tensor<2xf32>
  return
}

forsyde.network @top() {
  forsyde.mapSY "m" () : () -> () {
    forsyde.call @f() : () -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

memref.global "private" @count : memref<i32> = dense<0>

func.func @f() {
  // expected-error @below {{function 'f' uses the global 'count', which is not a constant; keep state in a delaySY}}
  %count = memref.get_global @count : memref<i32>
  return
}

forsyde.network @top() {
  forsyde.mapSY "m" () : () -> () {
    forsyde.call @f() : () -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

func.func @clear(%array: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  // expected-error @below {{function 'clear' passes an input or a constant to 'memref.store', but may only load or copy from it}}
  memref.store %zero, %array[%c0] : memref<2xi32>
  return
}

func.func @f(%input: memref<2xi32>) {
  call @clear(%input) : (memref<2xi32>) -> ()
  return
}

forsyde.network @top(%x: !forsyde.signal<2xi32>) {
  forsyde.mapSY "m" (%x) : (!forsyde.signal<2xi32>) -> () {
  ^bb0(%a: tensor<2xi32>):
    forsyde.call @f(%a) : (tensor<2xi32>) -> ()
    forsyde.yield
  }
  forsyde.output
}

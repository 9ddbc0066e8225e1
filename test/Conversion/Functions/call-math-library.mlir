// RUN: forsyde-opt %s --forsyde-call-math-library --canonicalize | FileCheck %s

// Only what is exact may be folded.
// CHECK-LABEL: func.func @constants(
// CHECK-DAG: %[[FOUR:.*]] = arith.constant 4.0
// CHECK-DAG: %[[TWO:.*]] = arith.constant 2.0
// CHECK: %[[SINE:.*]] = llvm.call @sinf(%[[FOUR]])
// CHECK: return %[[SINE]], %[[TWO]]
func.func @constants() -> (f32, f32) {
  %four = arith.constant 4.0 : f32
  %sine = math.sin %four : f32
  %root = math.sqrt %four : f32
  return %sine, %root : f32, f32
}

// The model's own function makes way for the library's.
// CHECK: func.func @[[OWN:pow_[0-9]+]](
// CHECK-NEXT: llvm.call @pow(%arg0, %arg0) : (f64, f64) -> f64
func.func @pow(%x: f64) -> f64 {
  %power = math.powf %x, %x : f64
  return %power : f64
}

// CHECK-LABEL: func.func @caller(
// CHECK-NEXT: call @[[OWN]](
func.func @caller(%x: f64) -> f64 {
  %own = func.call @pow(%x) : (f64) -> f64
  return %own : f64
}

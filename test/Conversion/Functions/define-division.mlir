// RUN: forsyde-opt %s --forsyde-define-division | FileCheck %s

// CHECK-LABEL: llvm.func @variable(
// CHECK: %[[SPECIAL:.*]] = arith.cmpi eq, %arg1, %c0_i32
// CHECK-NEXT: %[[DIVISOR:.*]] = arith.select %[[SPECIAL]], %c1_i32, %arg1
// CHECK-NEXT: %[[QUOTIENT:.*]] = llvm.udiv %arg0, %[[DIVISOR]]
// CHECK-NEXT: %[[RESULT:.*]] = arith.select %[[SPECIAL]], %c0_i32, %[[QUOTIENT]]
// CHECK-NEXT: llvm.return %[[RESULT]]
llvm.func @variable(%a: i32, %b: i32) -> i32 {
  %0 = llvm.udiv %a, %b : i32
  llvm.return %0 : i32
}

// CHECK-LABEL: func.func @constants(
// CHECK-NOT: select
// CHECK: return
func.func @constants(%a: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %largest = arith.constant -1 : i32
  %0 = arith.divsi %a, %seven : i32
  %1 = arith.remui %0, %largest : i32
  return %1 : i32
}

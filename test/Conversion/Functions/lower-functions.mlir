// RUN: forsyde-opt %s --forsyde-lower-functions --reconcile-unrealized-casts \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: llvm.func @sum(
// CHECK-NOT: {{arith|scf|memref|unrealized}}
// CHECK: llvm.cond_br
// CHECK: llvm.fadd %{{[0-9]+}}, %{{[0-9]+}} : f32
// CHECK-NOT: {{arith|scf|memref|unrealized}}
func.func private @sum(%x: memref<4xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %i = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> f32 {
    %value = memref.load %x[%i] : memref<4xf32>
    %next = arith.addf %acc, %value : f32
    scf.yield %next : f32
  }
  return %sum : f32
}

// -----

// CHECK-LABEL: llvm.func @rounded_division(
// CHECK-NOT: arith
// CHECK: llvm.sdiv
func.func private @rounded_division(%x: i32, %y: i32) -> i32 {
  %0 = arith.floordivsi %x, %y : i32
  return %0 : i32
}

// -----

// The kernel conversions expect arith in a plan.
// CHECK-LABEL: plan.kernel @untouched
// CHECK: arith.addi
plan.kernel @untouched parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %0 = arith.addi %tick, %i : index
  }
}

// -----

func.func private @no_lowering(%x: f16) -> f16 {
  // expected-error @below {{failed to legalize operation 'math.erf'}}
  %0 = math.erf %x : f16
  return %0 : f16
}

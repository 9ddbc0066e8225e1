// RUN: forsyde-opt %s --forsyde-balance-rates --split-input-file \
// RUN:   --verify-diagnostics | FileCheck %s

!s = !forsyde.signal<i32>
func.func private @f(memref<3xi32>, i32, memref<2xi32>)
func.func private @g(memref<5xi32>) -> i32

// Five firings of `a` feed two of `b`. A constant has no rate.
// CHECK-LABEL: forsyde.network @chain(
// CHECK-SAME:    forsyde.firings = 15
// CHECK-SAME:    forsyde.firings = 2
// CHECK-NEXT:    forsyde.constantSY "k"
// CHECK-NOT:     forsyde.firings
// CHECK-NEXT:    forsyde.actorSDF "a" {{.*}} {forsyde.firings = 5
// CHECK:         forsyde.actorSDF "b" {{.*}} {forsyde.firings = 2
forsyde.network @chain(%x: !s) -> !s {
  %k = forsyde.constantSY "k" dense<7> : tensor<1xi32> : !s
  %a = forsyde.actorSDF "a" (%x, %k) consumes [3, 1] produces [2] : (!s, !s) -> !s {
  ^bb0(%p: tensor<3xi32>, %c: i32):
    %q = forsyde.call @f(%p, %c) : (tensor<3xi32>, i32) -> tensor<2xi32>
    forsyde.yield %q : tensor<2xi32>
  }
  %b = forsyde.actorSDF "b" (%a) consumes [5] produces [1] : (!s) -> !s {
  ^bb0(%p: tensor<5xi32>):
    %q = forsyde.call @g(%p) : (tensor<5xi32>) -> i32
    forsyde.yield %q : i32
  }
  forsyde.output %b : !s
}

// -----

!s = !forsyde.signal<i32>

// expected-note @below {{the channel starts here}}
forsyde.network @inconsistent(%x: !s) -> !s {
  // expected-error @below {{inconsistent rates on}}
  %y = forsyde.actorSDF "a" (%x, %x) consumes [1, 2] produces [1] : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: tensor<2xi32>):
    forsyde.yield %p : i32
  }
  forsyde.output %y : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @deadlock() -> !s {
  %d = forsyde.delaySY "d" count 2 (%y) initial dense<0> : tensor<1xi32> : !s
  // expected-error @below {{deadlock on the cycle}}
  %y = forsyde.actorSDF "a" (%d) consumes [3] produces [3] : (!s) -> !s {
  ^bb0(%p: tensor<3xi32>):
    forsyde.yield %p : tensor<3xi32>
  }
  forsyde.output %y : !s
}

// RUN: forsyde-opt %s --forsyde-balance-rates --forsyde-schedule-actors \
// RUN:   --split-input-file | FileCheck %s --implicit-check-not=actorSDF

!s = !forsyde.signal<i32>
func.func private @fir(memref<6xi32>) -> i32
func.func private @sum(memref<5xi32>) -> i32

// Firings are lanes, whose windows reach into the period before.
// CHECK-LABEL: forsyde.network @lanes(
// CHECK-SAME:    !forsyde.signal<20xi32> {forsyde.port = #forsyde.port<"x" rate 20>}
// CHECK:         forsyde.parallelmapSY "fir" [5]
// CHECK-SAME:      window<[-2] to [3] past stride [4] of [20]>
// CHECK:         forsyde.call @sum
forsyde.network @lanes(%x: !s {forsyde.port = #forsyde.port<"x">}) -> !s {
  %a = forsyde.actorSDF "fir" (%x) consumes [4] history [6] produces [1] : (!s) -> !s {
  ^bb0(%p: tensor<6xi32>):
    %q = forsyde.call @fir(%p) : (tensor<6xi32>) -> i32
    forsyde.yield %q : i32
  }
  %b = forsyde.actorSDF "sum" (%a) consumes [5] produces [1] : (!s) -> !s {
  ^bb0(%p: tensor<5xi32>):
    %q = forsyde.call @sum(%p) : (tensor<5xi32>) -> i32
    forsyde.yield %q : i32
  }
  forsyde.output %b : !s
}

// -----

!s = !forsyde.signal<i32>
func.func private @add(%a: i32, %b: i32) -> i32 {
  %c = arith.addi %a, %b : i32
  return %c : i32
}

// The cycle fires in a loop, so its code does not grow with the rate.
// CHECK:       scf.for
// CHECK:         llvm.call @add_by_pointer(
// CHECK-NOT:     call @add_by_pointer(
// CHECK-LABEL: forsyde.network @cycle(
// CHECK:         forsyde.delaySY
forsyde.network @cycle(%x: !s) -> !s {
  %d = forsyde.delaySY "d" (%t) initial dense<0> : tensor<1xi32> : !s
  %t = forsyde.mapSY "add" (%x, %d) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @add(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %y = forsyde.actorSDF "frame" (%t) consumes [1000] produces [1000] : (!s) -> !s {
  ^bb0(%p: tensor<1000xi32>):
    forsyde.yield %p : tensor<1000xi32>
  }
  forsyde.output %y : !s
}

// -----

!s = !forsyde.signal<i32>

// Twelve initial tokens are three periods.
// CHECK-LABEL: forsyde.network @periods(
// CHECK:         forsyde.delaySY "d" count 3 {{.*}} : !forsyde.signal<4xi32>
forsyde.network @periods(%x: !s) -> !s {
  %d = forsyde.delaySY "d" count 12 (%x) initial dense<9> : tensor<1xi32> : !s
  %y = forsyde.actorSDF "a" (%d) consumes [4] produces [4] : (!s) -> !s {
  ^bb0(%p: tensor<4xi32>):
    forsyde.yield %p : tensor<4xi32>
  }
  forsyde.output %y : !s
}

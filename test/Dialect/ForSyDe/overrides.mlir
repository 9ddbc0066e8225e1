// RUN: forsyde-opt %s --forsyde-flatten-instances --canonicalize \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

!s = !forsyde.signal<i32>

// CHECK-LABEL: @chain(
// CHECK: mapSY "a..b" {{.*}} {forsyde.placement = "gpu"}
// CHECK: mapSY "c" {{.*}} {forsyde.placement = "cpu"}
// CHECK: mapSY "d" (%{{[0-9]+}}) :
forsyde.network @chain(%x: !s) -> !s {
  %a = forsyde.mapSY "a" (%x) {forsyde.placement = "gpu"} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %b = forsyde.mapSY "b" (%a) {forsyde.placement = "gpu"} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %c = forsyde.mapSY "c" (%b) {forsyde.placement = "cpu"} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %d = forsyde.mapSY "d" (%c) : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output %d : !s
}

// -----

!s = !forsyde.signal<i32>
!v = !forsyde.signal<3xi32>

// CHECK-LABEL: @lanes(
// CHECK-DAG: forsyde.parallelmapSY "a" [2] {{.*}} {forsyde.block = 64 : i64}
// CHECK-DAG: forsyde.mapSY "c" {{.*}} {forsyde.block = 128 : i64}
forsyde.network @lanes(%x: !v) -> !v {
  %u:3 = forsyde.unzipSY "u" (%x) : (!v) -> (!s, !s, !s)
  %a = forsyde.mapSY "a" (%u#0) {forsyde.block = 64 : i64} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %b = forsyde.mapSY "b" (%u#1) {forsyde.block = 64 : i64} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %c = forsyde.mapSY "c" (%u#2) {forsyde.block = 128 : i64} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  %z = forsyde.zipSY "z" (%a, %b, %c) : (!s, !s, !s) -> !v
  forsyde.output %z : !v
}

// -----

!s = !forsyde.signal<i32>

forsyde.network private @inner(%x: !s) -> !s {
  %a = forsyde.mapSY "a" (%x) {forsyde.block = 64 : i64} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output %a : !s
}

// CHECK-LABEL: @instance(
// CHECK: mapSY "i.a" {{.*}} {forsyde.block = 64 : i64, forsyde.placement = "gpu"}
forsyde.network @instance(%x: !s) -> !s {
  %i = forsyde.instance "i" @inner(%x) {forsyde.block = 32 : i64, forsyde.placement = "gpu"} : (!s) -> !s
  forsyde.output %i : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @invalid(%x: !s) -> !s {
  // expected-error @below {{forsyde.placement must be "cpu" or "gpu", not "tpu"}}
  %a = forsyde.mapSY "a" (%x) {forsyde.placement = "tpu"} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output %a : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @invalid(%x: !s) -> !s {
  // expected-error @below {{forsyde.memory must be "shared", "constant" or "global", not 1}}
  %a = forsyde.mapSY "a" (%x) {forsyde.memory = 1} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output %a : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @invalid(%x: !s) -> !s {
  // expected-error @below {{forsyde.block must be a multiple of 32 from 32 to 1024, not 48}}
  %a = forsyde.mapSY "a" (%x) {forsyde.block = 48} : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output %a : !s
}

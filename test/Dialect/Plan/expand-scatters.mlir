// RUN: forsyde-opt %s --plan-add-gpu-program --plan-place --plan-expand-folds | FileCheck %s

!at = !forsyde.signal<16777216xi32>
!few = !forsyde.signal<256xi32>
!more = !forsyde.signal<20000xi32>
!most = !forsyde.signal<1048576xi32>
llvm.func @add(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                                 update = add>}
llvm.func @other(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @at input : !at {port = #forsyde.port<"at">}

// A CPU's tiles have exact bins of their own as long as values outnumber them.
// Other functions have the same runs and the same tree on both targets.
// CHECK-LABEL: plan.program "m" on cpu
// CHECK: plan.scatter "few" {{.*}}{run = 262144 : i64, workgroup = 128 : i64}
// CHECK: plan.scatter "more" {{.*}}{run = 1048576 : i64, workgroup = 128 : i64}
// CHECK: plan.scatter "most" {{.*}}{run = 4194304 : i64, workgroup = 128 : i64}
// CHECK: plan.scatter "runs" {{.*}}{run = 1024 : i64}
// CHECK-COUNT-2: plan.merge "runs" {{.*}}{inner = 256 : i64, run = 32 : i64}
// CHECK: plan.merge "runs" (%{{.*}}, %{{.*}}, %{{.*}}) : {{.*}}signal<4096xi8>) -> !forsyde.signal<256xi32>
// CHECK: plan.scatter "owners" {{.*}}{run = 80896 : i64}

// CHECK-LABEL: plan.program "m" on gpu
plan.program "m" on cpu {
  %at = plan.source @at : !at
  %few = plan.splat "zeros" dense<0> : tensor<256xi32> : !few
  %more = plan.splat "zeros" dense<0> : tensor<20000xi32> : !more
  %most = plan.splat "zeros" dense<0> : tensor<1048576xi32> : !most

  // An exact update need not be declared associative.
  // CHECK: plan.scatter "few" {{.*}}{run = 20480 : i64, workgroup = 512 : i64}
  %0 = plan.scatter "few" (%at, %at, %few) {run = 16777216}
      : (!at, !at, !few) -> !few {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @add(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // Bins that outgrow shared memory are cut into parts, up to a point.
  // CHECK: plan.scatter "more" {{.*}}{parts = 2 : i64, run = 163840 : i64,
  %1 = plan.scatter "more" (%at, %at, %more) {run = 16777216}
      : (!at, !at, !more) -> !more {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @add(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // CHECK: plan.scatter "most" {{.*}}{direct,
  %2 = plan.scatter "most" (%at, %at, %most) {run = 16777216}
      : (!at, !at, !most) -> !most {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @add(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }

  // A tile takes as many runs as their sets of bins have room.
  // CHECK: plan.scatter "runs" {{.*}}{batch = 25 : i64, run = 1024 : i64, workgroup = 128 : i64}
  // CHECK-COUNT-2: plan.merge "runs" {{.*}}{inner = 256 : i64, run = 32 : i64}
  %3 = plan.scatter "runs" (%at, %at, %few) {associative, run = 16777216}
      : (!at, !at, !few) -> !few {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @other(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // Many parts of few runs have their values sorted first.
  // CHECK: %[[ORDER:.*]] = plan.sort "sorted" {{.*}}{bins = 1048576 : i64, parts = 128 : i64, run = 4194304 : i64,
  // CHECK-NEXT: plan.scatter "sorted" (%{{.*}} in %[[ORDER]]) {parts = 128 : i64,
  %5 = plan.scatter "sorted" (%at, %at, %most) {associative, run = 16777216}
      : (!at, !at, !most) -> !most {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @other(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  // Where too few sets have room, tiles share a run by its bins.
  // CHECK: plan.scatter "owners" {{.*}}{parts = 2 : i64, run = 80896 : i64, workgroup = 128 : i64}
  %4 = plan.scatter "owners" (%at, %at, %more) {associative, run = 16777216}
      : (!at, !at, !more) -> !more {
  ^bb0(%a: i32, %b: i32):
    %r = forsyde.call @other(%a, %b) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
}

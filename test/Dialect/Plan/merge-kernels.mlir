// RUN: forsyde-opt %s --split-input-file --plan-merge-kernels | FileCheck %s
// RUN: forsyde-opt %s --split-input-file --plan-merge-kernels=max-kernels=1 \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: forsyde-opt %s --split-input-file --plan-merge-kernels=byte-work=0 \
// RUN:   | FileCheck %s --check-prefix=APART

// APART-NOT: box

// Both kernels read the rows of @x, so a slab of 64 loads them once. Threads
// that take a row each find theirs 68 floats apart.

llvm.func @fold(!llvm.ptr, !llvm.ptr)
llvm.func @scale(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64000xf32>
plan.buffer @m scratch : !forsyde.signal<1000xf32>
plan.buffer @y scratch : !forsyde.signal<64000xf32>

// CHECK-NOT: plan.buffer @m
// CHECK-LABEL: plan.kernel @rows device parallel reads [@x] writes [@y]
// CHECK: %[[X:.*]] = plan.shared : <4352xf32>
// CHECK-NEXT: %[[M:.*]] = plan.shared : <64xf32>
// CHECK-NEXT: plan.forall ?x16 {
// CHECK-NEXT: ^bb0(%[[T:.*]]: index, %[[N:.*]]: index):
// CHECK-NEXT: plan.forall ?x1000x64 box [1, 4096] within [%[[T]], %[[N]] * 4096, %[[T]] + 1, %[[N]] * 4096 + 4096]
// CHECK: plan.view %x[
// CHECK-NEXT: plan.view %[[X]][%{{.*}} - %[[N]] * 64, %{{.*}}] of [68] filled
// CHECK: plan.forall ?x1000 box [1, 64] within
// CHECK: plan.view %[[X]][%{{.*}} - %[[N]] * 64, 0] of [68] : <4352xf32> -> <64xf32>
// CHECK-NEXT: plan.view %[[M]][%{{.*}} - %[[N]] * 64] filled
// CHECK: plan.forall ?x1000x64 box [1, 4096] within
// CHECK: plan.view %[[X]]
// CHECK-NEXT: plan.view %[[M]]
// CHECK-NEXT: plan.view %y[
// CHECK: plan.program
// CHECK-NEXT: plan.launch @rows
// CHECK-NEXT: }
plan.kernel @totals device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<64000xf32>, %m: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %row = plan.view %x[%tick, %i, 0] of [1000, 64] : <64000xf32> -> <64xf32>
    %total = plan.view %m[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @fold(%row) -> (%total) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @rows device parallel reads [@x, @m] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64000xf32>, %m: !plan.ref<1000xf32>,
    %y: !plan.ref<64000xf32>):
  plan.forall ?x1000x64 {
  ^bb0(%tick: index, %i: index, %j: index):
    %own = plan.view %x[%tick, %i, %j] of [1000, 64] : <64000xf32> -> <f32>
    %total = plan.view %m[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [1000, 64] filled : <64000xf32> -> <f32>
    plan.call @scale(%own, %total) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @totals
  plan.launch @rows
}

// -----

// A small token is transposed as a whole, so a slab is some ticks. Its columns
// lie in different banks.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @m scratch : !forsyde.signal<1024xf32>
plan.buffer @y scratch : !forsyde.signal<1024xf32>
plan.buffer @x scratch : !forsyde.signal<32xf32>

// CHECK-LABEL: plan.kernel @turn device parallel reads [@x] writes [@y]
// CHECK: %[[M:.*]] = plan.shared : <4224xf32>
// CHECK-NEXT: plan.chunks ? attributes {size = 4 : i64}
// CHECK-NEXT: ^bb0(%[[BEGIN:.*]]: index, %[[END:.*]]: index):
// CHECK-NEXT: plan.forall ?x32 box [128] within [%[[BEGIN]] * 32, %[[END]] * 32]
// CHECK: plan.view %[[M]][{{.*}}, 0] of [33] filled
// CHECK: plan.forall ?x32x32 box [4096] within [%[[BEGIN]] * 1024, %[[END]] * 1024]
plan.kernel @expand device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<32xf32>, %m: !plan.ref<1024xf32>):
  plan.forall ?x32 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [32] : <32xf32> -> <f32>
    %row = plan.view %m[%tick, %i, 0] of [32, 32] filled : <1024xf32> -> <32xf32>
    plan.call @f(%from) -> (%row) : (!plan.ref<f32>) -> !plan.ref<32xf32>
  }
}
plan.kernel @turn device parallel reads [@m] writes [@y] {
^bb0(%ticks: index, %m: !plan.ref<1024xf32>, %y: !plan.ref<1024xf32>):
  plan.forall ?x32x32 {
  ^bb0(%tick: index, %i: index, %j: index):
    %from = plan.view %m[%tick, %j, %i] of [32, 32] : <1024xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [32, 32] filled : <1024xf32> -> <f32>
    plan.copy %from to %to : <f32>
  }
}
plan.program "m" on gpu {
  plan.launch @expand
  plan.launch @turn
}

// -----

// The tiles of a fold are the rows, although the last is short. Its loops take
// two tiles together, each with its own part of the fold's memory.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<100001xf32>
plan.buffer @m scratch : !forsyde.signal<100001xf32>
plan.buffer @y scratch : !forsyde.signal<49xf32>

// CHECK-LABEL: plan.kernel @tiles device parallel reads [@x] writes [@y]
// CHECK: plan.shared : <4096xf32>
// CHECK-NEXT: %[[OWN:.*]] = plan.shared : <64xf32>
// CHECK-NEXT: plan.forall ?x25 {
// CHECK: plan.forall ?x100001 box [1, 4096] within
// CHECK: plan.forall ?x49x32 box [1, 64] within
// CHECK: plan.view %[[OWN]][%{{.*}} - %{{.*}} * 2, 0] of [32]
// CHECK: scf.if
// CHECK: plan.forall ?x49x1 box [1, 2] within
// CHECK: scf.if
plan.kernel @map device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<100001xf32>, %m: !plan.ref<100001xf32>):
  plan.forall ?x100001 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [100001] : <100001xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [100001] filled : <100001xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @tiles device parallel reads [@m] writes [@y]
    attributes {workgroup = 32} {
^bb0(%ticks: index, %m: !plan.ref<100001xf32>, %y: !plan.ref<49xf32>):
  %runs = plan.shared : <32xf32>
  plan.forall ?x49 {
  ^bb0(%tick: index, %tile: index):
    %whole = arith.constant 48 : index
    %isWhole = arith.cmpi slt, %tile, %whole : index
    scf.if %isWhole {
      plan.forall 32 {
      ^bb0(%i: index):
        %from = plan.view %m[%tick, %tile * 2048 + %i * 64] of [100001]
            : <100001xf32> -> <64xf32>
        %to = plan.view %runs[%i] : <32xf32> -> <f32>
        plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
      }
      plan.forall 1 {
      ^bb0(%i: index):
        %to = plan.view %y[%tick, %tile] of [49] filled : <49xf32> -> <f32>
        plan.call @f(%runs) -> (%to) : (!plan.ref<32xf32>) -> !plan.ref<f32>
      }
    }
  }
}
plan.program "m" on gpu {
  plan.launch @map
  plan.launch @tiles
}

// -----

// These stay apart: a row needs the next one, and the token is too large.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64000xf32>
plan.buffer @m scratch : !forsyde.signal<64000xf32>
plan.buffer @y scratch : !forsyde.signal<1000xf32>

// CHECK-LABEL: plan.kernel @before
// CHECK-NOT: box
// CHECK: plan.launch @before
// CHECK-NEXT: plan.launch @overlapping
plan.kernel @before device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<64000xf32>, %m: !plan.ref<64000xf32>):
  plan.forall ?x64000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64000] : <64000xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [64000] filled : <64000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @overlapping device parallel reads [@m] writes [@y] {
^bb0(%ticks: index, %m: !plan.ref<64000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %first = plan.index [%i * 64 + 1, 63936]
    %from = plan.view %m[%tick, %first] of [64000] : <64000xf32> -> <64xf32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @before
  plan.launch @overlapping
}

// RUN: forsyde-opt %s --split-input-file --plan-tile | FileCheck %s
// RUN: forsyde-opt %s --split-input-file --plan-tile=max-producers=0 \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: forsyde-opt %s --split-input-file --plan-tile=byte-work=0 \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: forsyde-opt %s --split-input-file --plan-tile=max-time-ratio=0.25 \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: forsyde-opt %s --split-input-file --plan-tile='workgroup=128 staging-bytes=49152' \
// RUN:   | FileCheck %s --check-prefix=OTHER

// APART-NOT: plan.shared

// The producer runs on the tile and a halo of 1 + 2, which make 6,144 items.

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<10000xf32>
plan.buffer @m scratch : !forsyde.signal<10000xf32>
plan.buffer @y scratch : !forsyde.signal<10000xf32>

// CHECK-NOT: plan.buffer @m
// CHECK-LABEL: plan.kernel @window device parallel reads [@x] writes [@y]
// CHECK-SAME: workgroup = 256
// OTHER: plan.kernel @window {{.*}}workgroup = 128
// CHECK: %[[M:.*]] = plan.shared : <6144xf32>
// CHECK-NEXT: plan.forall ?x2 {
// CHECK-NEXT: ^bb0(%[[T:.*]]: index, %[[N:.*]]: index):
// CHECK-NEXT: plan.forall ?x10000 box [1, 6144] within [%[[T]], %[[N]] * 6141 - 1, %[[T]] + 1, %[[N]] * 6141 + 6143]
// CHECK-NEXT: ^bb0(%[[TICK:.*]]: index, %[[I:.*]]: index):
// CHECK: plan.view %[[M]][%[[TICK]] - %[[T]], %[[I]] - %[[N]] * 6141 + 1] of [6144] filled
// CHECK: plan.forall ?x10000 box [1, 6141] within [%[[T]], %[[N]] * 6141, %[[T]] + 1, %[[N]] * 6141 + 6141]
// CHECK: %[[BEFORE:.*]] = plan.border clamp
// CHECK: plan.view %[[M]][%{{.*}} - %[[T]], %[[BEFORE]] - %[[N]] * 6141 + 1]
// CHECK: plan.program
// CHECK-NEXT: plan.launch @window
// CHECK-NEXT: }
plan.kernel @map device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %m: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @window device parallel reads [@m] writes [@y] {
^bb0(%ticks: index, %m: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 10000]
    %a = plan.view %m[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border clamp [%i + 2, 10000]
    %b = plan.view %m[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @map
  plan.launch @window
}

// -----

// Three rounds of a stencil are temporal blocking. Halos add up along the chain,
// and a tile of 96 by 64 floats fits shared memory twice.

llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<1000000xf32>
plan.buffer @a0 scratch : !forsyde.signal<1000000xf32>
plan.buffer @a1 scratch : !forsyde.signal<1000000xf32>
plan.buffer @y scratch : !forsyde.signal<1000000xf32>

// CHECK-LABEL: plan.kernel @third
// CHECK-SAME: iterations = 3
// CHECK: plan.shared : <6144xf32>
// CHECK: plan.shared : <5952xf32>
// CHECK: plan.forall ?x17x11 {
// CHECK: box [1, 64, 96] within [%{{.*}}, %i * 60 - 2, %j * 96, %{{.*}}, %i * 60 + 62, %j * 96 + 96]
// CHECK: box [1, 62, 96] within [%{{.*}}, %i * 60 - 1, %j * 96, %{{.*}}, %i * 60 + 61, %j * 96 + 96]
// CHECK: box [1, 60, 96]
plan.kernel @first device parallel reads [@x] writes [@a0]
    attributes {iterations = 1} {
^bb0(%ticks: index, %x: !plan.ref<1000000xf32>, %a0: !plan.ref<1000000xf32>):
  plan.forall ?x1000x1000 {
  ^bb0(%tick: index, %i: index, %j: index):
    %before = plan.border clamp [%i - 1, 1000]
    %a = plan.view %x[%tick, %before, %j] of [1000, 1000] : <1000000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 1000]
    %b = plan.view %x[%tick, %after, %j] of [1000, 1000] : <1000000xf32> -> <f32>
    %to = plan.view %a0[%tick, %i, %j] of [1000, 1000] filled
        : <1000000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @second device parallel reads [@a0] writes [@a1]
    attributes {iterations = 1} {
^bb0(%ticks: index, %a0: !plan.ref<1000000xf32>, %a1: !plan.ref<1000000xf32>):
  plan.forall ?x1000x1000 {
  ^bb0(%tick: index, %i: index, %j: index):
    %before = plan.border clamp [%i - 1, 1000]
    %a = plan.view %a0[%tick, %before, %j] of [1000, 1000]
        : <1000000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 1000]
    %b = plan.view %a0[%tick, %after, %j] of [1000, 1000] : <1000000xf32> -> <f32>
    %to = plan.view %a1[%tick, %i, %j] of [1000, 1000] filled
        : <1000000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @third device parallel reads [@a1] writes [@y]
    attributes {iterations = 1} {
^bb0(%ticks: index, %a1: !plan.ref<1000000xf32>, %y: !plan.ref<1000000xf32>):
  plan.forall ?x1000x1000 {
  ^bb0(%tick: index, %i: index, %j: index):
    %before = plan.border clamp [%i - 1, 1000]
    %a = plan.view %a1[%tick, %before, %j] of [1000, 1000]
        : <1000000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 1000]
    %b = plan.view %a1[%tick, %after, %j] of [1000, 1000] : <1000000xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [1000, 1000] filled
        : <1000000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @first
  plan.launch @second
  plan.launch @third
}

// -----

// Beyond an edge that wraps, the tile holds the items from the other end. A CPU
// makes its tiles equal.

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<10000xf32>
plan.buffer @m scratch : !forsyde.signal<10000xf32>
plan.buffer @y scratch : !forsyde.signal<10000xf32>

// CHECK-LABEL: plan.kernel @ring
// CHECK: plan.forall ?x3 {
// CHECK: plan.forall ?x10002 box [1, 3336] within [%{{.*}}, %i * 3334, %{{.*}}, %i * 3334 + 3336]
// CHECK: %[[LANE:.*]] = plan.border wrap [%{{.*}} - 1, 10000]
// CHECK: plan.view %x[%{{.*}}, %[[LANE]]]
// CHECK: plan.forall ?x10000 box [1, 3334]
// CHECK-NOT: plan.border
// CHECK: plan.call @g
plan.kernel @map parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %m: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @ring parallel reads [@m] writes [@y] {
^bb0(%ticks: index, %m: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border wrap [%i - 1, 10000]
    %a = plan.view %m[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border wrap [%i + 1, 10000]
    %b = plan.view %m[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on cpu {
  plan.launch @map
  plan.launch @ring
}

// -----

// A halo of two ticks of four lanes is eight items of a chunk.

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4xf32>
plan.buffer @m scratch : !forsyde.signal<4xf32>
plan.buffer @y scratch : !forsyde.signal<4xf32>

// CHECK-LABEL: plan.kernel @filter
// CHECK: plan.chunks ?x4 attributes {size = 4088 : i64}
// CHECK-NEXT: ^bb0(%[[BEGIN:.*]]: index, %[[END:.*]]: index):
// CHECK-NEXT: box [4096] within [%[[BEGIN]] - 8, %[[END]]]
// CHECK: box [4088] within [%[[BEGIN]], %[[END]]]
plan.kernel @map parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<4xf32>, %m: !plan.ref<4xf32>):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [4] : <4xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [4] filled : <4xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @filter parallel reads [@m] writes [@y] {
^bb0(%ticks: index, %m: !plan.ref<4xf32>, %y: !plan.ref<4xf32>):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%tick - 2, %ticks]
    %a = plan.view %m[%before, %i] of [4] : <4xf32> -> <f32>
    %b = plan.view %m[%tick, %i] of [4] : <4xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [4] filled : <4xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on cpu {
  plan.launch @map
  plan.launch @filter
}

// -----

// A producer stays if its result is an output, if it is `split`, or if it runs on
// the other target.

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<10000xf32>
plan.buffer @y scratch : !forsyde.signal<10000xf32>
plan.buffer @out output : !forsyde.signal<10000xf32>
    {port = #forsyde.port<"out">}
plan.buffer @m1 scratch : !forsyde.signal<10000xf32>
plan.buffer @m2 scratch : !forsyde.signal<10000xf32>

// CHECK-NOT: plan.shared
// CHECK-LABEL: plan.program "stays"
// CHECK-COUNT-6: plan.launch
plan.kernel @output device parallel reads [@x] writes [@out] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %out: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %out[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @reader0 device parallel reads [@out] writes [@y] {
^bb0(%ticks: index, %out: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 10000]
    %a = plan.view %out[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 10000]
    %b = plan.view %out[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @section device parallel reads [@x] writes [@m1]
    attributes {split} {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %m1: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %m1[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @reader1 device parallel reads [@m1] writes [@y] {
^bb0(%ticks: index, %m1: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 10000]
    %a = plan.view %m1[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 10000]
    %b = plan.view %m1[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @host parallel reads [@x] writes [@m2] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %m2: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %m2[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @reader2 device parallel reads [@m2] writes [@y] {
^bb0(%ticks: index, %m2: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 10000]
    %a = plan.view %m2[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 10000]
    %b = plan.view %m2[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "stays" on gpu {
  plan.launch @output
  plan.launch @reader0
  plan.launch @section
  plan.launch @reader1
  plan.launch @host
  plan.launch @reader2
}

// -----

// It also stays if another kernel reads its result, or overwrites its input.

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<10000xf32>
plan.buffer @y scratch : !forsyde.signal<10000xf32>
plan.buffer @m0 scratch : !forsyde.signal<10000xf32>
plan.buffer @m1 scratch : !forsyde.signal<10000xf32>

// CHECK-NOT: plan.shared
// CHECK-LABEL: plan.program "shared"
// CHECK-COUNT-6: plan.launch
plan.kernel @map0 device parallel reads [@x] writes [@m0] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %m0: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %m0[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @other device parallel reads [@m0] writes [@y] {
^bb0(%ticks: index, %m0: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %m0[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @reader0 device parallel reads [@m0] writes [@y] {
^bb0(%ticks: index, %m0: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 10000]
    %a = plan.view %m0[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 10000]
    %b = plan.view %m0[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @map1 device parallel reads [@x] writes [@m1] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %m1: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %m1[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @overwriter device parallel reads [@y] writes [@x] {
^bb0(%ticks: index, %y: !plan.ref<10000xf32>, %x: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %y[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %x[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @reader1 device parallel reads [@m1] writes [@y] {
^bb0(%ticks: index, %m1: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 10000]
    %a = plan.view %m1[%tick, %before] of [10000] : <10000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 10000]
    %b = plan.view %m1[%tick, %after] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "shared" on gpu {
  plan.launch @map0
  plan.launch @other
  plan.launch @reader0
  plan.launch @map1
  plan.launch @overwriter
  plan.launch @reader1
}

// -----

// A kernel is tiled alone where `plan-promote` can then stage its data.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<10000xf32>
plan.buffer @y scratch : !forsyde.signal<10000xf32>
plan.buffer @records scratch : !forsyde.signal<4096xf32>
plan.buffer @sums scratch : !forsyde.signal<64xf32>
plan.buffer @sevens scratch : !forsyde.signal<448xui8>
plan.buffer @floats scratch : !forsyde.signal<64xf32>
plan.buffer @xyz scratch : !forsyde.signal<192xf32>
plan.buffer @pages scratch : !forsyde.signal<65536xf32>
llvm.func @expensive(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 100000, code = 10, open = false, reads = []>}

// CHECK-LABEL: plan.kernel @transpose
// CHECK: plan.forall ?x2x2 {
// CHECK: box [1, 64, 64]
plan.kernel @transpose device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x100x100 {
  ^bb0(%tick: index, %i: index, %j: index):
    %from = plan.view %x[%tick, %j, %i] of [100, 100] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [100, 100] filled : <10000xf32> -> <f32>
    plan.copy %from to %to : <f32>
  }
}

// A record takes 272 bytes with its gap, so 16 KiB hold those of one warp.
// CHECK-LABEL: plan.kernel @large
// CHECK-SAME: workgroup = 32
// CHECK: plan.chunks ?x64 attributes {size = 32 : i64}
// OTHER: plan.kernel @large {{.*}}workgroup = 128
plan.kernel @large device parallel reads [@records] writes [@sums] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}

// A thread takes four records of seven bytes, which fill whole words.
// CHECK-LABEL: plan.kernel @seven_bytes
// CHECK: plan.chunks ?x64 attributes {size = 1024 : i64}
plan.kernel @seven_bytes device parallel reads [@sevens] writes [@sums] {
^bb0(%ticks: index, %sevens: !plan.ref<448xui8>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %sevens[%tick, %i, 0] of [64, 7] : <448xui8> -> <7xui8>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<7xui8>) -> !plan.ref<f32>
  }
}

// Lanes that take their ticks in order are tiled within each tick.
// CHECK-LABEL: plan.kernel @ordered
// CHECK: box [1, 32]
plan.kernel @ordered device lanes reads [@records] writes [@sums] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}

// `shared` stages an input that would not pay.
// CHECK-LABEL: plan.kernel @shared
// CHECK: plan.chunks
plan.kernel @shared device parallel reads [@floats] writes [@sums]
    attributes {forsyde.memory = "shared"} {
^bb0(%ticks: index, %floats: !plan.ref<64xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %floats[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Three floats fit registers. A page does not fit shared memory, and nor do the
// records of 512 threads. An expensive function dwarfs its loads.
// CHECK-LABEL: plan.kernel @points
// CHECK-NOT: box
// CHECK: plan.program
plan.kernel @points device parallel reads [@xyz] writes [@sums] {
^bb0(%ticks: index, %xyz: !plan.ref<192xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %xyz[%tick, %i, 0] of [64, 3] : <192xf32> -> <3xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<3xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @huge device parallel reads [@pages] writes [@sums] {
^bb0(%ticks: index, %pages: !plan.ref<65536xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %pages[%tick, %i, 0] of [64, 1024]
        : <65536xf32> -> <1024xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<1024xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @large_block device parallel reads [@records] writes [@sums]
    attributes {forsyde.block = 512} {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @slow_records device parallel reads [@records] writes [@sums] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @expensive(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @global device parallel reads [@records] writes [@sums]
    attributes {forsyde.memory = "global"} {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @host parallel reads [@records] writes [@sums] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %sums: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %sums[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @transpose
  plan.launch @large
  plan.launch @seven_bytes
  plan.launch @ordered
  plan.launch @shared
  plan.launch @points
  plan.launch @huge
  plan.launch @large_block
  plan.launch @slow_records
  plan.launch @global
  plan.launch @host
}

// -----

// The second of three steps is needed later. So a loop after it copies the tile
// without its halo, and the first step need not be stored.

llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<10000xf32>
plan.buffer @a scratch : !forsyde.signal<10000xf32>
plan.buffer @b scratch : !forsyde.signal<10000xf32>
plan.buffer @y scratch : !forsyde.signal<10000xf32>

// CHECK-NOT: plan.buffer @a
// CHECK-LABEL: plan.kernel @third device parallel reads [@x] writes [@y, @b]
// CHECK: plan.forall ?x10000 box [1, 6144]
// CHECK: plan.forall ?x10000 box [1, 6143]
// CHECK: plan.forall ?x10000 box [1, 6142]
// CHECK: %[[TO:.*]] = plan.view %b[
// CHECK-NEXT: plan.copy %{{.*}} to %[[TO]]
// CHECK: plan.forall ?x10000 box [1, 6142]
// CHECK: plan.call @g
plan.kernel @first device parallel reads [@x] writes [@a] {
^bb0(%ticks: index, %x: !plan.ref<10000xf32>, %a: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %next = plan.border clamp[%i + 1, 10000]
    %own = plan.view %x[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %other = plan.view %x[%tick, %next] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %a[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%own, %other) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @second device parallel reads [@a] writes [@b] {
^bb0(%ticks: index, %a: !plan.ref<10000xf32>, %b: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %next = plan.border clamp[%i + 1, 10000]
    %own = plan.view %a[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %other = plan.view %a[%tick, %next] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %b[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%own, %other) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @third device parallel reads [@b] writes [@y] {
^bb0(%ticks: index, %b: !plan.ref<10000xf32>, %y: !plan.ref<10000xf32>):
  plan.forall ?x10000 {
  ^bb0(%tick: index, %i: index):
    %next = plan.border clamp[%i + 1, 10000]
    %own = plan.view %b[%tick, %i] of [10000] : <10000xf32> -> <f32>
    %other = plan.view %b[%tick, %next] of [10000] : <10000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [10000] filled : <10000xf32> -> <f32>
    plan.call @g(%own, %other) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @first
  plan.launch @second
  plan.launch @third
  plan.swap @b, @x
}

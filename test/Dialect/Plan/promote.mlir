// RUN: forsyde-opt %s --plan-promote=to=shared \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SHARED --implicit-check-not=wide
// RUN: forsyde-opt %s --plan-promote=to=registers \
// RUN:   | FileCheck %s --check-prefixes=CHECK,REGS --implicit-check-not=prefetch

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.buffer @records scratch : !forsyde.signal<4096xf32>
plan.buffer @sevens scratch : !forsyde.signal<448xf32>
plan.buffer @hundreds scratch : !forsyde.signal<6400xf32>
plan.buffer @rows scratch : !forsyde.signal<6144xf32>
plan.buffer @columns scratch : !forsyde.signal<6144xf32>
plan.buffer @quads scratch : !forsyde.signal<256xf32>
plan.buffer @pairs scratch : !forsyde.signal<128xf32>
plan.buffer @doubles scratch : !forsyde.signal<64xf64>
plan.buffer @means scratch : !forsyde.signal<64xf64>
plan.buffer @first constant : !forsyde.signal<10000xf32>
    {initial = dense<1.0> : tensor<10000xf32>}
plan.buffer @second constant : !forsyde.signal<10000xf32>
    {initial = dense<2.0> : tensor<10000xf32>}
plan.buffer @gain parameter : !forsyde.signal<f32>
    {initial = dense<3.0> : tensor<1xf32>, port = #forsyde.port<"gain">}
llvm.func @sum(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 192, code = 10, open = false, reads = []>}

//===--- Shared memory ---------------------------------------------------===//

// Sixteen vectors are padded to seventeen. The copy goes word by word.
// CHECK-LABEL: plan.kernel @padded
// SHARED: %[[TILE:.*]] = plan.shared : <2176xf32>
// SHARED: ^bb0(%[[BEGIN:.*]]: index, %[[END:.*]]: index):
// SHARED: plan.forall ?x64x64 box [2048] within [%[[BEGIN]] * 64, %[[END]] * 64]
// SHARED: plan.view %records[%tick, %i, %j]
// SHARED: plan.view %[[TILE]][%j + %tick * 4352 + %i * 68 - %[[BEGIN]] * 68] filled
// SHARED: plan.forall ?x64 box [32]
// SHARED: plan.view %[[TILE]][%tick * 4352 + %i * 68 - %[[BEGIN]] * 68] : <2176xf32> -> <64xf32>
// SHARED: plan.view %y
plan.kernel @padded device parallel reads [@records] writes [@y]
    attributes {workgroup = 32} {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  plan.chunks ?x64 attributes {size = 32} {
  ^bb0(%begin: index, %end: index):
    plan.forall ?x64 box [32] within [%begin, %end] {
    ^bb0(%tick: index, %i: index):
      %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
      %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
    }
  }
}

// Records of 28 and 400 bytes need no padding. A result is copied afterwards.
// CHECK-LABEL: plan.kernel @odd
// SHARED-DAG: plan.shared : <224xf32>
// SHARED-DAG: plan.shared : <3200xf32>
// SHARED: plan.forall ?x64x7 box [224]
// SHARED: plan.call @f
// SHARED: plan.forall ?x64x100 box [3200]
// SHARED: plan.view %hundreds[%tick, %i, %j] of [64, 100] filled
plan.kernel @odd device parallel reads [@sevens] writes [@hundreds]
    attributes {workgroup = 32} {
^bb0(%ticks: index, %sevens: !plan.ref<448xf32>,
    %hundreds: !plan.ref<6400xf32>):
  plan.chunks ?x64 attributes {size = 32} {
  ^bb0(%begin: index, %end: index):
    plan.forall ?x64 box [32] within [%begin, %end] {
    ^bb0(%tick: index, %i: index):
      %from = plan.view %sevens[%tick, %i, 0] of [64, 7] : <448xf32> -> <7xf32>
      %to = plan.view %hundreds[%tick, %i, 0] of [64, 100] filled
          : <6400xf32> -> <100xf32>
      plan.call @f(%from) -> (%to) : (!plan.ref<7xf32>) -> !plan.ref<100xf32>
    }
  }
}

// CHECK-LABEL: plan.kernel @global
// CHECK-NOT: plan.shared
plan.kernel @global device parallel reads [@records] writes [@y]
    attributes {forsyde.memory = "global", workgroup = 32} {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  plan.chunks ?x64 attributes {size = 32} {
  ^bb0(%begin: index, %end: index):
    plan.forall ?x64 box [32] within [%begin, %end] {
    ^bb0(%tick: index, %i: index):
      %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
      %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
    }
  }
}

// CHECK-LABEL: plan.kernel @small
// CHECK-NOT: plan.shared
plan.kernel @small device parallel reads [@x] writes [@y]
    attributes {workgroup = 32} {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.chunks ?x64 attributes {size = 32} {
  ^bb0(%begin: index, %end: index):
    plan.forall ?x64 box [32] within [%begin, %end] {
    ^bb0(%tick: index, %i: index):
      %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
      %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
  }
}

// CHECK-LABEL: plan.kernel @forced
// SHARED: plan.shared : <32xf32>
// CHECK-NOT: plan.shared
plan.kernel @forced device parallel reads [@x] writes [@y]
    attributes {forsyde.memory = "shared", workgroup = 32} {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.chunks ?x64 attributes {size = 32} {
  ^bb0(%begin: index, %end: index):
    plan.forall ?x64 box [32] within [%begin, %end] {
    ^bb0(%tick: index, %i: index):
      %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
      %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
  }
}

// A transposed tile is loaded in the input's order, with a gap after each row.
// CHECK-LABEL: plan.kernel @transpose
// SHARED: plan.shared : <1056xf32>
// SHARED: plan.forall ?x96x64 box [1, 32, 32] within [%tick, %j * 32, %i * 32,
// SHARED: plan.forall ?x64x96 box [1, 32, 32] within [%tick, %i * 32, %j * 32,
plan.kernel @transpose device parallel reads [@rows] writes [@columns]
    attributes {workgroup = 256} {
^bb0(%ticks: index, %rows: !plan.ref<6144xf32>, %columns: !plan.ref<6144xf32>):
  plan.forall ?x2x3 {
  ^bb0(%t: index, %m: index, %n: index):
    plan.forall ?x64x96 box [1, 32, 32]
        within [%t, 32 * %m, 32 * %n, %t + 1, 32 * %m + 32, 32 * %n + 32] {
    ^bb0(%tick: index, %i: index, %j: index):
      %from = plan.view %rows[%tick, %j, %i] of [96, 64] : <6144xf32> -> <f32>
      %to = plan.view %columns[%tick, %i, %j] of [64, 96] filled
          : <6144xf32> -> <f32>
      plan.copy %from to %to : <f32>
    }
  }
}

//===--- Registers -------------------------------------------------------===//

// A piece that is a vector moves as one, in a `main` region.
// CHECK-LABEL: plan.kernel @vectors
// REGS: } main {
// REGS: %[[IN:.*]] = plan.local {width = 16 : i64} : <4xf32>
// REGS: plan.copy wide %{{.*}} to %[[IN]]
// REGS: %[[OUT:.*]] = plan.local {width = 8 : i64} : <2xf32>
// REGS: plan.call @f
// REGS: plan.copy wide %[[OUT]] to
plan.kernel @vectors device parallel reads [@quads] writes [@pairs] {
^bb0(%ticks: index, %quads: !plan.ref<256xf32>, %pairs: !plan.ref<128xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %quads[%tick, %i, 0] of [64, 4] : <256xf32> -> <4xf32>
    %to = plan.view %pairs[%tick, %i, 0] of [64, 2] filled : <128xf32> -> <2xf32>
    plan.call @f(%from) -> (%to) : (!plan.ref<4xf32>) -> !plan.ref<2xf32>
  }
}

// A pair of doubles reads those from -1 to 2. They start in the second half of a
// vector, and their last vector takes in the double 3: two beyond the group.
// CHECK-LABEL: plan.kernel @window
// REGS: group [1, 2] {{.*}}slack = 2
// REGS: %[[SPAN:.*]] = plan.view %doubles[%tick, %i - 1] of [64] : <64xf64> -> <4xf64>
// REGS: %[[IN:.*]] = plan.local {phase = 8 : i64, width = 16 : i64} : <4xf64>
// REGS: plan.copy wide %[[SPAN]] to %[[IN]]
// REGS: plan.view %[[IN]][0]
// REGS: plan.view %[[IN]][2]
// REGS: plan.view %[[IN]][1]
// REGS: plan.view %[[IN]][3]
plan.kernel @window device parallel reads [@doubles] writes [@means] {
^bb0(%ticks: index, %doubles: !plan.ref<64xf64>, %means: !plan.ref<64xf64>):
  plan.forall ?x64 group [1, 2]
      attributes {before = array<i64: 0, 1>, after = array<i64: 0, 1>} {
  ^bb0(%tick: index, %i: index):
  } main {
  ^bb0(%tick: index, %i: index):
    %a = plan.view %doubles[%tick, %i - 1] of [64] : <64xf64> -> <f64>
    %b = plan.view %doubles[%tick, %i + 1] of [64] : <64xf64> -> <f64>
    %to = plan.view %means[%tick, %i] of [64] filled : <64xf64> -> <f64>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f64>, !plan.ref<f64>) -> !plan.ref<f64>
    %c = plan.view %doubles[%tick, %i] of [64] : <64xf64> -> <f64>
    %d = plan.view %doubles[%tick, %i + 2] of [64] : <64xf64> -> <f64>
    %next = plan.view %means[%tick, %i + 1] of [64] filled : <64xf64> -> <f64>
    plan.call @g(%c, %d) -> (%next)
        : (!plan.ref<f64>, !plan.ref<f64>) -> !plan.ref<f64>
  }
}

// A lane loads all the ticks of its group before it runs the first.
// CHECK-LABEL: plan.kernel @bank
// REGS-NOT: plan.call
// REGS-COUNT-2: plan.copy wide
// REGS-COUNT-2: plan.call
// REGS-NOT: wide
plan.kernel @bank device lanes reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 group [2, 1] {
  ^bb0(%tick: index, %i: index):
  } main {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    %later = plan.view %x[%tick + 1, %i] of [64] : <64xf32> -> <f32>
    %next = plan.view %y[%tick + 1, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%later) -> (%next) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Single floats gain nothing.
// CHECK-LABEL: plan.kernel @floats
// CHECK-NOT: main
plan.kernel @floats device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// A long row stays in place, and `main` says that it is aligned.
// CHECK-LABEL: plan.kernel @long_rows
// REGS: main
// REGS: plan.view {{.*}} aligned : <4096xf32> -> <256xf32>
plan.kernel @long_rows device parallel reads [@records] writes [] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>):
  plan.forall ?x16 {
  ^bb0(%tick: index, %i: index):
    %total = plan.local : <f32>
    %row = plan.view %records[%tick, %i, 0] of [16, 256] : <4096xf32> -> <256xf32>
    plan.call @f(%row) -> (%total) : (!plan.ref<256xf32>) -> !plan.ref<f32>
  }
}

//===--- Caches and constants --------------------------------------------===//

// CHECK-LABEL: plan.kernel @whole
// SHARED: plan.view %records{{.*}} prefetch
plan.kernel @whole parallel reads [@records] writes [@y] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @sum(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}

// That would only add traffic where an item picks one field.
// CHECK-LABEL: plan.kernel @field
// CHECK-NOT: prefetch
plan.kernel @field parallel reads [@records] writes [@y] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] : <4096xf32> -> <64xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<f32>
  }
}

// `constant` embeds the constants that fit, but no parameter.
// CHECK-LABEL: plan.kernel @constant
// CHECK-SAME: embedded = [@first]
plan.kernel @constant device parallel reads [@first, @second, @gain] writes []
    attributes {forsyde.memory = "constant"} {
^bb0(%ticks: index, %first: !plan.ref<10000xf32>,
    %second: !plan.ref<10000xf32>, %gain: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
  }
}

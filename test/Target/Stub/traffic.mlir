// What the stub tells the runtime for overlapping copies and choosing a target.
// RUN: forsyde-translate --forsyde-to-stub --split-input-file %s | FileCheck %s

plan.buffer @x input : !forsyde.signal<8xf32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<8xf32> {port = #forsyde.port<"y">}
plan.buffer @z output : !forsyde.signal<4xf32> {port = #forsyde.port<"z">}
plan.buffer @table constant : !forsyde.signal<100xf32> {initial = dense<0.0> : tensor<100xf32>}

// It reads 32 bytes of @x and writes half of @y, which the next kernel
// completes. Its four lanes cannot touch more than 16 bytes of the table.
// CHECK:      .blockSize = 96,
// CHECK-NEXT: .name = "first", .tickBytes = 48, .launchBytes = 16, .rounds = 1, .eachTick = false,
// CHECK-NEXT: .footprints = (const ForSyDeFootprint[]){{[{]}}{8, 2, false}, {0, 0, false}, {0, 0, false}}},
plan.kernel @first device parallel [4] reads [@x, @table] writes [@y]
    attributes {forsyde.block = 96 : i64, forsyde.placement = "gpu"} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<8xf32>,
     %table: !plan.ref<100xf32>, %y: !plan.ref<8xf32>):
  %behind = plan.piece %x shift -5 : <8xf32> -> <2xf32>
  %ahead = plan.piece %x shift 2 : <8xf32> -> <2xf32>
  %from = plan.slice %table[%lane] : <100xf32> -> <f32>
  %to = plan.slice %y[%lane] : <8xf32> -> <f32>
}

// At the edges it reads anywhere in @x, whatever the interior does.
// CHECK:      .name = "second",
// CHECK-NEXT: .footprints = (const ForSyDeFootprint[]){{[{]}}{0, 0, false}, {0, 0, true}, {4, 0, true}}}
plan.kernel @second device parallel [4] reads [@x] writes [@y, @z]
    attributes {before = array<i64: 0, 1>, after = array<i64: 0, 0>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<8xf32>,
     %y: !plan.ref<8xf32>, %z: !plan.ref<4xf32>):
  %from = plan.slice %x[%lane] : <8xf32> -> <f32>
  %to = plan.piece %z : <4xf32> -> <f32>
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<8xf32>,
     %y: !plan.ref<8xf32>, %z: !plan.ref<4xf32>):
  %from = plan.piece %x shift -1 : <8xf32> -> <2xf32>
  %to = plan.piece %z : <4xf32> -> <f32>
}

// CHECK: .wantsGpu = true
plan.program "m" on gpu {
  plan.launch @first
  plan.launch @second
}

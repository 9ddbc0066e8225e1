// What the stub tells the runtime for overlapping copies and choosing a target.
// RUN: forsyde-translate --forsyde-to-stub --split-input-file %s | FileCheck %s

plan.buffer @x input : !forsyde.signal<8xf32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<8xf32> {port = #forsyde.port<"y">}
plan.buffer @z output : !forsyde.signal<4xf32> {port = #forsyde.port<"z">}
plan.buffer @table constant : !forsyde.signal<100xf32> {initial = dense<0.0> : tensor<100xf32>}

// It reads 32 bytes of @x and writes half of @y, which the next kernel
// completes. Its four lanes cannot touch more than 16 bytes of the table.
// CHECK: ForSyDeFootprint [[FIRST:[a-zA-Z0-9]+]][] = {
// CHECK-SAME: {true, 16, 0, false}, {false, 0, 0, false}, {false, 0, 0, false}};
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
// CHECK: ForSyDeFootprint [[SECOND:[a-zA-Z0-9]+]][] = {
// CHECK-SAME: {false, 0, 0, false}, {false, 0, 0, true}, {true, 0, 0, true}};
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

// CHECK: .name = "first",
// CHECK: .workgroup = 96,
// CHECK: .tickBytes = 48,
// CHECK: .launchBytes = 16,
// CHECK: .rounds = 1,
// CHECK: .footprints = [[FIRST]]},
// CHECK: .name = "second",
// CHECK: .footprints = [[SECOND]]}
// CHECK: .wantsGpu = 1
plan.program "m" on cpu {}
plan.program "m" on gpu {
  plan.launch @first
  plan.launch @second
}

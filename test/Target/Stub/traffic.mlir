// What the stub tells the runtime for overlapping copies and choosing a target.
// RUN: forsyde-translate --forsyde-to-stub %s | FileCheck %s

plan.buffer @x input : !forsyde.signal<16xf32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<16xf32> {port = #forsyde.port<"y">}
plan.buffer @z output : !forsyde.signal<8xf32> {port = #forsyde.port<"z">}
plan.buffer @table constant : !forsyde.signal<100xf32>
    {initial = dense<0.0> : tensor<100xf32>}

// It reads up to two pieces of 8 bytes ahead in @x. It writes half of @y, which
// the next kernel completes. Its eight lanes touch 32 bytes of the table.
// CHECK: ForSyDeFootprint [[FIRST:[a-zA-Z0-9]+]][] = {
// CHECK-SAME: {true, 16, 0, false}, {false, 0, 0, false}, {true, 0, 24, false}};
plan.kernel @first device parallel reads [@x, @table] writes [@y]
    attributes {workgroup = 96, forsyde.placement = "gpu"} {
^bb0(%ticks: index, %x: !plan.ref<16xf32>, %table: !plan.ref<100xf32>,
    %y: !plan.ref<16xf32>):
  plan.forall ?x8 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 5, 8]
    %after = plan.border clamp [%i + 2, 8]
    %behind = plan.view %x[%tick, %before, 0] of [8, 2] : <16xf32> -> <2xf32>
    %ahead = plan.view %x[%tick, %after, 0] of [8, 2] : <16xf32> -> <2xf32>
    %from = plan.view %table[%i] : <100xf32> -> <f32>
    %to = plan.view %y[%tick, %i + 1] of [16] filled : <16xf32> -> <f32>
    plan.copy %from to %to : <f32>
  }
}

// Lane 0 reads the bytes 56 to 60 of @x, whatever the interior does. That is 52
// beyond its own share.
// CHECK: ForSyDeFootprint [[SECOND:[a-zA-Z0-9]+]][] = {
// CHECK-SAME: {true, 52, 0, false}, {false, 0, 0, true}, {true, 0, 0, true}};
plan.kernel @second device parallel reads [@x] writes [@y, @z] {
^bb0(%ticks: index, %x: !plan.ref<16xf32>, %y: !plan.ref<16xf32>,
    %z: !plan.ref<8xf32>):
  plan.forall ?x8 attributes {before = array<i64: 0, 1>} {
  ^bb0(%tick: index, %i: index):
    %before = plan.border wrap [%i - 1, 8]
    %from = plan.view %x[%tick, %before, 0] of [8, 2] : <16xf32> -> <f32>
    %to = plan.view %z[%tick, %i] of [8] filled : <8xf32> -> <f32>
    plan.copy %from to %to : <f32>
  } main {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i - 1, 0] of [8, 2] : <16xf32> -> <f32>
    %to = plan.view %z[%tick, %i] of [8] filled : <8xf32> -> <f32>
    plan.copy %from to %to : <f32>
  }
}

// CHECK: .name = "first",
// CHECK: .workgroup = 96,
// CHECK: .tickBytes = 96,
// CHECK: .launchBytes = 32,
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

// RUN: forsyde-opt %s --plan-partition | FileCheck %s

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<1000xf32>
plan.buffer @m scratch : !forsyde.signal<1000xf32>
plan.buffer @y scratch : !forsyde.signal<1000xf32>
plan.buffer @state state : !forsyde.signal<1000xf32>
    {initial = dense<0.0> : tensor<1000xf32>}
plan.buffer @next next of @state : !forsyde.signal<1000xf32>

plan.kernel @first device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %m: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 1000]
    %a = plan.view %x[%tick, %before] of [1000] : <1000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 1000]
    %b = plan.view %x[%tick, %after] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @second device parallel reads [@m] writes [@y] {
^bb0(%ticks: index, %m: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 2, 1000]
    %a = plan.view %m[%tick, %before] of [1000] : <1000xf32> -> <f32>
    %b = plan.view %m[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @rows device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x100x10 {
  ^bb0(%tick: index, %i: index, %j: index):
    %before = plan.border clamp [%i - 1, 100]
    %a = plan.view %x[%tick, %before, %j] of [100, 10] : <1000xf32> -> <f32>
    %after = plan.border clamp [%i + 1, 100]
    %b = plan.view %x[%tick, %after, %j] of [100, 10] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [100, 10] filled : <1000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @ring device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border wrap [%i - 1, 1000]
    %a = plan.view %x[%tick, %before] of [1000] : <1000xf32> -> <f32>
    %after = plan.border wrap [%i + 1, 1000]
    %b = plan.view %x[%tick, %after] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @bank device lanes reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @log serial reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @one device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %from = plan.view %x[%tick, 0] of [1000] : <1000xf32> -> <1000xf32>
    %to = plan.view %y[%tick, 0] of [1000] filled : <1000xf32> -> <1000xf32>
    plan.call @f(%from) -> (%to) : (!plan.ref<1000xf32>) -> !plan.ref<1000xf32>
  }
}
plan.kernel @past device parallel reads [@x] writes [@m] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %m: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%tick - 2, %ticks]
    %a = plan.view %x[%before, %i] of [1000] : <1000xf32> -> <f32>
    %b = plan.view %x[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %m[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}
// Reads the tick before, and saves its last tick for the next block.
plan.kernel @delay device parallel reads [@m] writes [@y, @next] {
^bb0(%ticks: index, %m: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>,
    %next: !plan.ref<1000xf32>):
  plan.forall ?x1000 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%tick - 1, %ticks]
    %a = plan.view %m[%before, %i] of [1000] : <1000xf32> -> <f32>
    %b = plan.view %m[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
    %goesOn = plan.inside [%tick + 1, %ticks]
    scf.if %goesOn {
    } else {
      %saved = plan.view %next[%tick - %ticks + 1, %i] of [1000]
          : <1000xf32> -> <f32>
      plan.copy %b to %saved : <f32>
    }
  }
}

// Halos add up from the output back: 2 lanes, and then 1 more.
// CHECK-LABEL: plan.program "windows"
// CHECK-SAME: #plan.division<overlap = 0, firstTicks = {},
// CHECK-SAME: halos = {first = 2 : i64, second = 0 : i64}
// CHECK-SAME: rows = {m = array<i64: 1000, 4, 2>, x = array<i64: 1000, 4, 3>, y = array<i64: 1000, 4, 0>}
plan.program "windows" on gpu {
  plan.launch @first
  plan.launch @second
}

// A row is ten lanes.
// CHECK-LABEL: plan.program "rows"
// CHECK-SAME: x = array<i64: 1000, 4, 10>
plan.program "rows" on gpu {
  plan.launch @rows
}

// Each part holds all of an input that wraps.
// CHECK-LABEL: plan.program "ring"
// CHECK-SAME: halos = {ring = 0 : i64}, rows = {y = array<i64: 1000, 4, 0>}
plan.program "ring" on gpu {
  plan.launch @ring
}

// The kernels start after 2 and 3 ticks, and one more renews the state.
// CHECK-LABEL: plan.program "delays"
// CHECK-SAME: #plan.division<overlap = 4,
// CHECK-SAME: firstTicks = {delay = 3 : i64, m = 2 : i64, next = 3 : i64, past = 2 : i64, y = 3 : i64}
plan.program "delays" on gpu {
  plan.launch @past
  plan.launch @delay
}

// CHECK-LABEL: plan.program "feedback"
// CHECK-SAME: whyNotByTicks = "the model has feedback", overlap = 0
// CHECK-SAME: halos = {bank = 0 : i64}
plan.program "feedback" on gpu {
  plan.launch @bank
}

// The halo would grow with every round.
// CHECK-LABEL: plan.program "loop"
// CHECK-SAME: #plan.division<whyNotByLanes = "every part would need all lanes of kernel 'first'"
plan.program "loop" on gpu {
  plan.repeat 100 {
    plan.launch @first
    plan.swap @x, @m
  }
}

// CHECK-LABEL: plan.program "narrow"
// CHECK-SAME: #plan.division<whyNotByLanes = "kernel 'one' has just one lane"
plan.program "narrow" on gpu {
  plan.launch @one
}

// CHECK-LABEL: plan.program "effects"
// CHECK-SAME: whyNotByTicks = "kernel 'log' has side effects", whyNotByLanes = "kernel 'log' has side effects"
plan.program "effects" on gpu {
  plan.launch @first
  plan.launch @log
}

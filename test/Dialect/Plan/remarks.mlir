// RUN: forsyde-opt %s --plan-report-decisions --remarks-filter=plan \
// RUN:   -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=remark:

// CHECK: model.graphml:3:1: remark: [Missed] OnHost {{.*}}Function=host {{.*}}it prints
plan.kernel @host serial reads [] writes [] attributes {why_host = "it prints"} {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
  }
} loc("model.graphml":3:1)

// A reason for storing stands at its own process.
// CHECK: model.graphml:7:1: remark: [Missed] NotFused {{.*}}Function=stored {{.*}}it is expensive
plan.kernel @stored device parallel reads [] writes []
    attributes {why_stored = [loc("it is expensive"("model.graphml":7:1))]} {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
  }
}

// CHECK: model.graphml:8:1: remark: [Missed] NotTiled {{.*}}Function=untiled {{.*}}its loop can end early
plan.kernel @untiled device parallel reads [] writes []
    attributes {plan.why_untiled = "its loop can end early"} {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
  }
} loc("model.graphml":8:1)

// The CPU's program is not reported beside the GPU's.
plan.kernel @other parallel reads [] writes []
    attributes {why_stored = [loc("it is for a tile"("model.graphml":9:1))]} {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
  }
}

plan.program "m" on cpu {
  plan.launch @other
}
plan.program "m" on gpu {
  plan.launch @host
  plan.launch @stored
  plan.launch @untiled
}

// The rounds that the runtime expects of a loop that may stop early.
// RUN: forsyde-translate --forsyde-to-stub %s | FileCheck %s
// RUN: sed 's/repeat 100/repeat 9/' %s | forsyde-translate --forsyde-to-stub \
// RUN:   | FileCheck %s --check-prefix=SHORT
// RUN: sed 's/repeat 100/repeat 100000/' %s | forsyde-translate --forsyde-to-stub \
// RUN:   | FileCheck %s --check-prefix=LAST-RESORT

// CHECK: .rounds = 56}
// SHORT: .rounds = 9}
// LAST-RESORT: .rounds = 32}

plan.buffer @active scratch : !forsyde.signal<i1>

plan.kernel @step parallel reads [] writes [@active] {
^bb0(%ticks: index, %active: !plan.ref<i1>):
  plan.forall ? {
  ^bb0(%tick: index):
  }
}

plan.program "m" on cpu {
  plan.repeat 100 while @active {
    plan.launch @step
  }
}

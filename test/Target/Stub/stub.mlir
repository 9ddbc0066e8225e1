// RUN: forsyde-opt %s --plan-partition | forsyde-translate --forsyde-to-stub -o %t.c
// RUN: FileCheck %s < %t.c
// RUN: %cc -std=c11 -Wall -Wextra -Werror -fsyntax-only %t.c
// RUN: sed 's/"m" on cpu/"m" on gpu/' %s | not forsyde-translate --forsyde-to-stub 2>&1 \
// RUN:   | FileCheck --check-prefix=TWICE %s
// TWICE: error: 'plan.program' op is the second for its target

// CHECK-LABEL: static const ForSyDeBufferInfo forsydeBuffers[]
// CHECK-NEXT:    {.name = "x", .kind = ForSyDeInput, .tokenBytes = 24, .alignment = 4},
plan.buffer @x input : !forsyde.signal<6xf32> {port = #forsyde.port<"x" shape [2, 3]>}
// CHECK-NEXT:    {.name = "y\"\\\012\077\077/", .kind = ForSyDeOutput, .tokenBytes = 1, .alignment = 1},
plan.buffer @y output : !forsyde.signal<i1> {port = #forsyde.port<"y\"\\\n??/">}
plan.buffer @a scratch : !forsyde.signal<6xf32>
plan.buffer @b scratch : !forsyde.signal<6xf32>
plan.buffer @active scratch : !forsyde.signal<i1>
plan.buffer @round counter : !forsyde.signal<i32>

// A splat is one element, equal records are one record, and zeros are nothing.
// CHECK:         {.name = "s", .kind = ForSyDeState, .tokenBytes = 8000000000, .alignment = 2,
// CHECK:           "\002\001", .initialBytes = 2},
plan.buffer @s state : !forsyde.signal<4000000000xi16> {initial = dense<258> : tensor<4000000000xi16>}
// CHECK-NEXT:    {.name = "n", {{.*}}, .state = 6},
plan.buffer @n next of @s : !forsyde.signal<4000000000xi16>
// CHECK-NEXT:    {.name = "pairs", .kind = ForSyDeConstant, .tokenBytes = 6, .alignment = 1,
// CHECK:           "AB", .initialBytes = 2},
!pair = !forsyde.record<"Pair", size 2, align 1, [<"v" : tensor<2xi8> at 0>]>
plan.buffer @pairs constant : !forsyde.signal<3x!pair> {initial = dense<[65, 66, 65, 66, 65, 66]> : tensor<6xi8>}
// CHECK-NEXT:    {.name = "zeros", .kind = ForSyDeConstant, .tokenBytes = 800, .alignment = 8},
plan.buffer @zeros constant : !forsyde.signal<100xf64> {initial = dense<0.0> : tensor<100xf64>}
// A digit after an escape stays a byte of its own.
// CHECK-NEXT:    {.name = "p",
// CHECK:           "\0001\377", .initialBytes = 3}};
plan.buffer @p parameter : !forsyde.signal<3xui8> {port = #forsyde.port<"p">, initial = dense<[0, 49, 255]> : tensor<3xui8>}

// CHECK:       static const int32_t [[OPERANDS:[a-zA-Z0-9]+]][] = {0, 8, 9, 1, 7};
// CHECK:       static const ForSyDeKernel forsydeCpuKernels[]
// CHECK-NEXT:    {.name = "alone", .schedule = ForSyDeLanes, .lanes = 6, .items = 1, .buffers = [[OPERANDS]],
// CHECK-NEXT:     .numReads = 3, .numBuffers = 5, .function = forsyde_1m_kernel_alone,
// CHECK-NEXT:     .localBytes = &forsyde_locals_forsyde_1m_kernel_alone, .cost = 1, .rounds = 1,
plan.kernel @alone lanes reads [@x, @pairs, @zeros] writes [@y, @n] {
^bb0(%ticks: index, %x: !plan.ref<6xf32>,
     %pairs: !plan.ref<3x!pair>, %zeros: !plan.ref<100xf64>,
     %y: !plan.ref<i1>, %n: !plan.ref<4000000000xi16>):
  plan.forall ?x6 {
  ^bb0(%tick: index, %i: index):
  }
}

// The CPU has no use for the GPU's scratch.
// CHECK-LABEL: static const ForSyDeUse forsydeCpuUses[]
// CHECK:         /* y */ {.onHost = 1},
// CHECK-NEXT:    /* a */ {.onHost = 0},
// CHECK:         /* s */ {.onHost = 1},
// CHECK-LABEL: static void forsydeCpuSteps(
// CHECK-NEXT:    forsydeLaunch(instance, 0 /* alone */, 0, ticks);
// CHECK:         .partition = {false, true, 0, "the model has feedback", ""}
plan.program "m" on cpu {
  plan.launch @alone
}

llvm.func @seven() attributes {
    plan.summary = #plan.summary<work = 7, code = 7, open = false, reads = []>}

// CHECK-NOT:   extern {{.*}}_step;
// CHECK-LABEL: static const ForSyDeKernel forsydeGpuKernels[]
// CHECK-NEXT:    {.name = "fill", .schedule = ForSyDeSerial, .lanes = 6, .items = 1,
// CHECK-NEXT:     .function = forsyde_1m_kernel_fill,
// CHECK-NEXT:     .rounds = 3},
plan.kernel @fill serial reads [@x] writes [@a] {
^bb0(%ticks: index, %x: !plan.ref<6xf32>, %a: !plan.ref<6xf32>):
  plan.forall ?x2x3 {
  ^bb0(%tick: index, %i: index, %j: index):
  }
}
// CHECK-NEXT:    {.name = "step", .schedule = ForSyDeParallel, .lanes = 6, .items = 4, .isOnDevice = 1,
// CHECK-NEXT:     .numReads = 1, .numBuffers = 4,
// CHECK-NEXT:     .entry = "forsyde_1m_kernel_step", .cost = 7, .rounds = 32, .step = 1}};
plan.kernel @step device parallel reads [@a] writes [@b, @active, @y] {
^bb0(%ticks: index, %a: !plan.ref<6xf32>,
     %b: !plan.ref<6xf32>, %active: !plan.ref<i1>, %y: !plan.ref<i1>):
  plan.forall ?x6 group [4] {
  ^bb0(%tick: index, %i: index):
    plan.call @seven() -> () : () -> ()
  } main {
  ^bb0(%tick: index, %i: index):
  }
}

// Only the device touches @b, but its memory becomes that of @a. The host looks
// at @active.
// CHECK-LABEL: static const ForSyDeUse forsydeGpuUses[]
// CHECK-NEXT:    /* x */ {.onHost = 1},
// CHECK-NEXT:    /* y */ {.onHost = 0, .onDevice = 1},
// CHECK-NEXT:    /* a */ {.onHost = 1, .onDevice = 1},
// CHECK-NEXT:    /* b */ {.onHost = 1, .onDevice = 1},
// CHECK-NEXT:    /* active */ {.onHost = 1, .onDevice = 1},
// CHECK-LABEL: static void forsydeGpuSteps(
// CHECK-NEXT:    forsydeLaunch(instance, 0 /* fill */, 0, ticks);
// CHECK-NEXT:    for (int64_t tick = 0; tick < ticks; ++tick) {
// CHECK-NEXT:      for (int64_t [[ROUND:[a-z0-9]+]] = 0; [[ROUND]] < 5000000000;
// CHECK-NEXT:        if (!forsydeBeginRound(instance, [[ROUND]], 5, 4, tick, tick + 1)) break;
// CHECK-NEXT:        forsydeLaunch(instance, 1 /* step */, tick, tick + 1);
// CHECK-NEXT:        forsydeSwap(instance, 2 /* a */, 3 /* b */);
// CHECK-NEXT:      }
// CHECK-NEXT:    }
// CHECK-NEXT:    for (int64_t [[ROUND:[a-z0-9]+]] = 0; [[ROUND]] < 2;
// CHECK-NEXT:      forsydeBeginRound(instance, [[ROUND]], -1, -1, 0, ticks)
// CHECK:         .partition = {false, false, 0, "kernel 'fill' has side effects",
plan.program "m" on gpu {
  plan.launch @fill
  plan.each_tick {
    plan.repeat 5000000000 counter @round while @active {
      plan.launch @step
      plan.swap @a, @b
    }
  }
  plan.repeat 2 {
    plan.launch @fill
  }
}

// CHECK-LABEL: forsyde_status m_run(m_model *model, int64_t ticks,
// CHECK-NEXT:      const float *in_x,
// CHECK-NEXT:      bool *out_y_) {
// CHECK-NEXT:    void *const arguments[] = {(void *)in_x, (void *)out_y_, NULL};
// CHECK-LABEL: forsyde_status m_set_p(m_model *model, const uint8_t *value) {
// CHECK-NEXT:    forsydeSet((forsyde_instance *)model, 0, value);

// RUN: forsyde-translate --forsyde-to-stub %s -o %t.c
// RUN: FileCheck %s < %t.c
// RUN: %cc -std=c11 -Wall -Wextra -Werror -fsyntax-only %t.c

// CHECK-LABEL: static void runBlock(
// CHECK-SAME:      forsyde_instance* [[MODEL:v[0-9]+]], int64_t [[TICKS:v[0-9]+]])
// CHECK-NEXT:    forsydeLaunch([[MODEL]], 0 /* fill */, 0, [[TICKS]]);
// CHECK-NEXT:    for (int64_t [[TICK:[a-z0-9]+]] = 0; [[TICK]] < [[TICKS]];
// CHECK-NEXT:      int64_t [[END:v[0-9]+]] = [[TICK]] + 1;
// CHECK-NEXT:      for (int64_t [[ROUND:[a-z0-9]+]] = 0; [[ROUND]] < 5000000000;
// CHECK-NEXT:        bool [[GO:v[0-9]+]] = forsydeBeginRound([[MODEL]], [[ROUND]], 5, 4, [[TICK]], [[END]]);
// CHECK-NEXT:        if (![[GO]]) break;
// CHECK-NEXT:        forsydeLaunch([[MODEL]], 1 /* step */, [[TICK]], [[END]]);
// CHECK-NEXT:        forsydeSwap([[MODEL]], 2 /* a */, 3 /* b */);
// CHECK-NEXT:      }
// CHECK-NEXT:    }
// CHECK-NEXT:    for (int64_t [[ROUND:[a-z0-9]+]] = 0; [[ROUND]] < 2;
// CHECK-NEXT:      forsydeBeginRound([[MODEL]], [[ROUND]], -1, -1, 0, [[TICKS]]);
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

// CHECK-LABEL: static const ForSyDeBuffer buffers[11]
// CHECK-NEXT:    /* x */ {.kind = ForSyDeInput, .usedOnHost = true, .usedOnDevice = false,
// CHECK-NEXT:      .tokenBytes = 24, .alignment = 4, .port = "x"},
plan.buffer @x input : !forsyde.signal<6xf32> {port = #forsyde.port<"x" shape [2, 3]>}
// CHECK-NEXT:    /* y */ {.kind = ForSyDeOutput, .usedOnHost = false, .usedOnDevice = true,
// CHECK-NEXT:      .tokenBytes = 1, .alignment = 1, .port = "y\"\\\012\077\077/"},
plan.buffer @y output : !forsyde.signal<i1> {port = #forsyde.port<"y\"\\\n??/">}

// Only the device touches @b, but its memory becomes that of @a.
// CHECK-NEXT:    /* a */ {.kind = ForSyDeScratch, .usedOnHost = true, .usedOnDevice = true,
// CHECK:         /* b */ {.kind = ForSyDeScratch, .usedOnHost = true, .usedOnDevice = true,
plan.buffer @a scratch : !forsyde.signal<6xf32>
plan.buffer @b scratch : !forsyde.signal<6xf32>
// The host looks at it.
// CHECK:         /* active */ {.kind = ForSyDeScratch, .usedOnHost = true, .usedOnDevice = true,
plan.buffer @active scratch : !forsyde.signal<i1>
plan.buffer @round counter : !forsyde.signal<i32>

// A splat is one element, equal records are one record, and zeros are nothing.
// CHECK:         .tokenBytes = 8000000000, .alignment = 2, .name = "s", .initialBytes = 2, .initial =
// CHECK-NEXT:      "\002\001"},
plan.buffer @s state : !forsyde.signal<4000000000xi16> {initial = dense<258> : tensor<4000000000xi16>}
// CHECK:         .alignment = 2, .state = 6, .name = "n"},
plan.buffer @n next of @s : !forsyde.signal<4000000000xi16>
// CHECK:         .tokenBytes = 6, .alignment = 1, .name = "pairs", .initialBytes = 2, .initial =
// CHECK-NEXT:      "AB"},
!pair = !forsyde.record<"Pair", size 2, align 1, [<"v" : tensor<2xi8> at 0>]>
plan.buffer @pairs constant : !forsyde.signal<3x!pair> {initial = dense<[65, 66, 65, 66, 65, 66]> : tensor<6xi8>}
// CHECK:         .tokenBytes = 800, .alignment = 8, .name = "zeros"},
plan.buffer @zeros constant : !forsyde.signal<100xf64> {initial = dense<0.0> : tensor<100xf64>}
// A digit after an escape stays a byte of its own.
// CHECK:         .port = "p", .initialBytes = 3, .initial =
// CHECK-NEXT:      "\0001\377"}
plan.buffer @p parameter : !forsyde.signal<3xui8> {port = #forsyde.port<"p">, initial = dense<[0, 49, 255]> : tensor<3xui8>}

// CHECK-LABEL: static const ForSyDeKernel kernels[2]
// CHECK-NEXT:    {.function = forsyde_1m_kernel_fill, .localBytes = &forsyde_locals_forsyde_1m_kernel_fill,
// CHECK-NEXT:      .schedule = ForSyDeSerial, .lanes = 6, .cost = 1,
// CHECK-NEXT:      .buffers = (const int32_t[]){0, 2}, .numReads = 1, .numBuffers = 2,
// CHECK-NEXT:      .name = "fill", .tickBytes = 0, .launchBytes = 0, .rounds = 3, .eachTick = false},
plan.kernel @fill serial [2, 3] reads [@x] writes [@a] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<6xf32>, %a: !plan.ref<6xf32>):
}
// CHECK-NEXT:    {.function = forsyde_1m_kernel_step, .localBytes = &forsyde_locals_forsyde_1m_kernel_step,
// CHECK-NEXT:      .schedule = ForSyDeParallel, .lanes = 6, .cost = 7,
// CHECK-NEXT:      .entry = "forsyde_1m_kernel_step", .itemsPerThread = 4, .sharedBytes = 16,
// CHECK-NEXT:      .buffers = (const int32_t[]){2, 3, 4, 1}, .numReads = 1, .numBuffers = 4,
// CHECK-NEXT:      .name = "step", .tickBytes = 0, .launchBytes = 0, .rounds = 32, .eachTick = true}
plan.kernel @step device parallel [6] reads [@a] writes [@b, @active, @y]
    attributes {cost = 7, items_per_thread = 4, shared_bytes = 16} {
^bb0(%tick: index, %lane: index, %ticks: index, %a: !plan.ref<6xf32>,
     %b: !plan.ref<6xf32>, %active: !plan.ref<i1>, %y: !plan.ref<i1>):
}

// CHECK-LABEL: forsyde_status m_run(m_model* v1, int64_t v2, const float* v3, bool* v4) {
// CHECK-NEXT:    void *const arrays[] = {(void *)v3, (void *)v4};
// CHECK-LABEL: forsyde_status m_set_p(m_model* v1, const uint8_t* v2) {
// CHECK:         forsydeSet({{v[0-9]+}}, 0, v2);

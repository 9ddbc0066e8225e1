// RUN: forsyde-translate --forsyde-to-stub %s | FileCheck %s

// The runtime finds the arguments of a call in the first rows of its table.
plan.buffer @p parameter : !forsyde.signal<f32> {port = #forsyde.port<"p">, initial = dense<0.0> : tensor<1xf32>}
plan.buffer @z output : !forsyde.signal<f32> {port = #forsyde.port<"z">}
plan.buffer @b input : !forsyde.signal<f32> {port = #forsyde.port<"b">}
plan.buffer @a input : !forsyde.signal<f32> {port = #forsyde.port<"a">}
plan.program "m" on cpu {}

// CHECK-LABEL: static const ForSyDeBufferInfo forsydeBuffers[]
// CHECK-NEXT:    {.name = "b",
// CHECK-NEXT:    {.name = "a",
// CHECK-NEXT:    {.name = "z",
// CHECK-NEXT:    {.name = "p",
// CHECK:       .numBuffers = 4, .numArguments = 3,
// CHECK:       arguments[] = {(void *)in_b, (void *)in_a, (void *)out_z, NULL};

// RUN: forsyde-opt %s --split-input-file --verify-diagnostics \
// RUN:   --plan-fuse --plan-assign-buffers --plan-build-kernels

// No kernel would copy the input.

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<f32> {port = #forsyde.port<"y">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<f32>
  // expected-error @below {{needs a stage that stores its result here alone}}
  plan.sink %x to @y : !forsyde.signal<f32>
}

// -----

// Only one of the two outputs would be written.

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<f32> {port = #forsyde.port<"y">}
plan.buffer @z output : !forsyde.signal<f32> {port = #forsyde.port<"z">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<f32>
  %copy = plan.extract "copy" %x : <f32> -> <f32>
  // expected-error @below {{needs a stage that stores its result here alone}}
  plan.sink %copy to @y : !forsyde.signal<f32>
  plan.sink %copy to @z : !forsyde.signal<f32>
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
  }
}
plan.program "m" on cpu {
  // expected-error @below {{stands in a program that is built already}}
  plan.launch @k
}

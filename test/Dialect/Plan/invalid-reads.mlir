// RUN: forsyde-opt %s --split-input-file --verify-diagnostics

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<f32>
  %line = plan.delay_line "z" %x to @next {depth = 2} : !forsyde.signal<f32>
  // expected-error @below {{needs a tick that its delay line holds}}
  %y = plan.extract "z" %line {age = 3} : <f32> -> <f32>
}

// -----

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<f32>
  %line = plan.delay_line "z" %x to @next {depth = 2} : !forsyde.signal<f32>
  // expected-error @below {{needs a tick that its delay line holds}}
  %y = plan.map "f" [1] (%line)
      [#plan.access<(t, i)[k] -> (t + k - 3, i) of [1] window [4]>]
      : (!forsyde.signal<f32>) -> !forsyde.signal<4xf32> {
  ^bb0(%a: tensor<4xf32>):
    forsyde.yield %a : tensor<4xf32>
  }
}

// -----

plan.buffer @x input : !forsyde.signal<4xf32> {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<4xf32>
  // expected-error @below {{needs an equal piece of each result for each lane}}
  %y = plan.map "f" [4] (%x) [#plan.access<(t, i) -> (t, i) of [4]>]
      : (!forsyde.signal<4xf32>) -> !forsyde.signal<8xf32> {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
}

// -----

plan.buffer @x input : !forsyde.signal<4xf32> {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<4xf32>
  // expected-error @below {{have same element type}}
  %y = plan.extract "e" %x : <4xf32> -> <4xf64>
}

// -----

// expected-error @below {{an access needs a linear map}}
module attributes {test.access = #plan.access<(t, i) -> (t, i) of [0]>} {}

// -----

// expected-error @below {{an access needs ticks at fixed distances}}
module attributes {test.access = #plan.access<(t) -> (2 * t) of []>} {}

// -----

plan.buffer @x input : !forsyde.signal<4xf32> {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !forsyde.signal<4xf32>
  // expected-error @below {{has an access that does not fit input 0}}
  %y = plan.map "f" [1, 4] (%x) [#plan.access<(t, i, j) -> (t, i, j) of [2, 2]>]
      : (!forsyde.signal<4xf32>) -> !forsyde.signal<4xf32> {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
}

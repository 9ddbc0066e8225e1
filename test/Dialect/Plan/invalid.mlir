// RUN: forsyde-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{of kind input needs 'port'}}
plan.buffer @x input : !forsyde.signal<f32>

// -----

// expected-error @+1 {{name 'a b' is not a C identifier}}
plan.buffer @"a b" scratch : !forsyde.signal<f32>

// -----

plan.buffer @z scratch : !forsyde.signal<f32>
// expected-error @+1 {{@z is not a state buffer}}
plan.buffer @z_next next of @z : !forsyde.signal<f32>

// -----

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
// expected-error @+1 {{cannot write the input buffer @x}}
plan.kernel @k parallel [1] reads [] writes [@x] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<f32>):
}

// -----

// expected-error @+1 {{cannot be serial on a device}}
plan.kernel @k device serial [1] reads [] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index):
}

// -----

// expected-error @+1 {{with an interior needs 'before' and 'after'}}
plan.kernel @k parallel [1] reads [] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index):
} interior {
^bb0(%tick: index, %lane: index, %ticks: index):
}

// -----

plan.buffer @x scratch : !forsyde.signal<6xf32>
plan.kernel @k parallel [2] reads [@x] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<6xf32>):
  // expected-error @+1 {{must give each lane an equal share of the token}}
  %piece = plan.piece %x : <6xf32> -> <2xf32>
}

// -----

plan.buffer @a scratch : !forsyde.signal<f32>
plan.buffer @b scratch : !forsyde.signal<i32>
plan.program "model" on gpu {
  // expected-error @+1 {{needs buffers of one type}}
  plan.swap @a, @b
}

// -----

plan.program "model" on gpu {
  // expected-error @+1 {{@missing is not a kernel}}
  plan.launch @missing
}

// -----

plan.kernel @alone parallel [4] reads [] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index):
  // expected-error @below {{needs a kernel's whole team}}
  plan.spread [1, 8] patch [1, 1] {
  ^bb0(%row: index, %column: index):
  }
}

// -----

plan.kernel @unordered parallel [4] reads [] writes [] attributes {team = 64} {
^bb0(%tick: index, %lane: index, %ticks: index):
  %slot = plan.shared : <i64>
  %value = plan.shared : <f32>
  // expected-error @below {{needs an 'ordered' kernel}}
  plan.await %slot to %value : <i64>, <f32>
}

// -----

plan.kernel @narrow parallel [4] reads [] writes []
    attributes {ordered, team = 64} {
^bb0(%tick: index, %lane: index, %ticks: index):
  %slot = plan.shared : <i64>
  %value = plan.shared : <f64>
  // expected-error @below {{needs an i64 for every four bytes of the value}}
  plan.publish %value to %slot : <f64>, <i64>
}

// RUN: forsyde-opt %s --split-input-file --verify-diagnostics

!f = !forsyde.signal<f32>
// expected-error @below {{of kind input needs 'port'}}
plan.buffer @x input : !f

// -----

!f = !forsyde.signal<f32>
// expected-error @below {{of kind scratch takes no 'initial'}}
plan.buffer @x scratch : !f {initial = dense<0.0> : tensor<1xf32>}

// -----

!f = !forsyde.signal<f32>
// expected-error @below {{name 'a b' is not a C identifier}}
plan.buffer @"a b" scratch : !f

// -----

!f = !forsyde.signal<f32>
plan.buffer @z scratch : !f
// expected-error @below {{@z is not a state buffer}}
plan.buffer @next next of @z : !f

// -----

!f = !forsyde.signal<f32>
!n = !forsyde.signal<i32>
plan.buffer @z state : !f {initial = dense<0.0> : tensor<1xf32>}
// expected-error @below {{needs a buffer of}}
plan.buffer @next next of @z : !n

// -----

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
// expected-error @below {{cannot write the input buffer @x}}
plan.kernel @k parallel reads [] writes [@x] {
^bb0(%ticks: index, %x: !plan.ref<f32>):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.buffer @x scratch : !forsyde.signal<f32>
// expected-error @below {{lists @x twice}}
plan.kernel @k parallel reads [@x] writes [@x] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.buffer @x scratch : !forsyde.signal<f32>
// expected-error @below {{expects the arguments}}
plan.kernel @k parallel reads [@x] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

// expected-error @below {{cannot be serial on a device}}
plan.kernel @k device serial reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

// expected-error @below {{must end in its one 'plan.forall' or 'plan.chunks'}}
plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
}

// -----

// expected-error @below {{with tiles on a device needs a 'workgroup'}}
plan.kernel @k device parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
    plan.forall 4 {
    ^bb0(%i: index):
    }
  }
}

// -----

// expected-error @below {{with tiles can be neither serial nor grouped}}
plan.kernel @k serial reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
    plan.forall 4 {
    ^bb0(%i: index):
    }
  }
}

// -----

plan.program "m" on cpu {
  // expected-error @below {{@missing is not a kernel}}
  plan.launch @missing
}

// -----

plan.program "m" on cpu {
  // expected-error @below {{@missing is not a buffer}}
  plan.repeat 2 counter @missing {}
}

// -----

!f = !forsyde.signal<f32>
!n = !forsyde.signal<i32>
plan.buffer @a scratch : !f
plan.buffer @b scratch : !n
plan.program "m" on cpu {
  // expected-error @below {{needs a buffer of}}
  plan.swap @a, @b
}

// -----

!s = !forsyde.signal<10000xf32>
!f = !forsyde.signal<f32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs a buffer of '!forsyde.signal<f32>'}}
  %y = plan.source @x : !f
}

// -----

// expected-error @below {{an access needs a linear map}}
#half = #plan.access<(t, i) -> (t, i floordiv 2) of [4]>

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{cannot take 1 : i64 as "plan.host"}}
  %y = plan.extract "y" %x {plan.host = 1} : !s -> !s
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs a home for each stored result}}
  %y = plan.extract "y" %x {plan.homes = [#plan.home<@x>]} : !s -> !s
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{stores results, but runs in no step}}
  %y = plan.extract "y" %x {plan.stored = array<i64: 0>} : !s -> !s
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs an access and an argument for each input}}
  %y = plan.map "y" [10000] (%x) [] : (!s) -> !s {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{has an access that does not fit input 0}}
  %y = plan.map "y" [10000] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{reads the past of a signal that is no delay line}}
  %y = plan.map "y" [10000] (%x) [#plan.access<(t, i) -> (t - 1, i) of [10000]>] : (!s) -> !s {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
!h = !forsyde.signal<8xf32>
#flat = #plan.access<(t, i) -> (t, i) of [10000]>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs an equal piece of each result for each lane}}
  %y = plan.map "y" [10000] (%x) [#flat] : (!s) -> !h {
  ^bb0(%a: f32):
    forsyde.yield %a : f32
  }
}

// -----

!i = !forsyde.signal<10000xi32>
plan.program "m" on cpu {
  // expected-error @below {{needs an i32 for each lane on each axis}}
  %y = plan.coordinates "y" [100, 100] : !i
}

// -----

!s = !forsyde.signal<10000xf32>
!i = !forsyde.signal<10000xi32>
!h = !forsyde.signal<8xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @at input : !i {port = #forsyde.port<"at">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %at = plan.source @at : !i
  // expected-error @below {{needs an equal piece for each entry of its table}}
  %y = plan.gather "y" %x[%at] : (!s, !i) -> !h
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{reads the past of a signal that is no delay line}}
  %y = plan.extract "y" %x {age = 1} : !s -> !s
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs elements that lie within its input}}
  %y = plan.extract "y" %x {offset = 1} : !s -> !s
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs a result as long as its inputs together}}
  %y = plan.concat "y" (%x, %x) : (!s, !s) -> !s
}

// -----

plan.program "m" on cpu {
  // expected-error @below {{token value with equal elements}}
  %y = plan.splat "y" dense<[1, 2]> : tensor<2xi8> : <2xi8>
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs whole rows, and an element for each run}}
  %y = plan.reduce "y" (%x) {length = 3} : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
!f = !forsyde.signal<f32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs whole rows, and a result like them}}
  %y = plan.scan "y" (%x) : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs a second input just if its rows have several runs}}
  %y = plan.scan "y" (%x) {length = 100, run = 4} : (!s) -> !s {
  ^bb0(%a: f32, %b: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs an index for each value, and a base just for one run}}
  %y = plan.scatter "y" (%x, %x, %x) {run = 4} : (!s, !s, !s) -> !s {
  ^bb0(%a: f32, %b: f32):
    forsyde.yield %a : f32
  }
}

// -----

!s = !forsyde.signal<10000xf32>
!b = !forsyde.signal<i8>
!h = !forsyde.signal<8xf32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @base input : !h {port = #forsyde.port<"base">}
plan.buffer @used input : !b {port = #forsyde.port<"used">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %base = plan.source @base : !h
  %used = plan.source @used : !b
  // expected-error @below {{needs whole sets of bins, and a mark for each bin}}
  %y = plan.merge "y" (%base, %x, %used) : (!h, !s, !b) -> !h {
  ^bb0(%a: f32, %b: f32):
    forsyde.yield %a : f32
  }
}

// -----

!n = !forsyde.signal<i32>
plan.program "m" on cpu {
  // expected-error @below {{needs one byte as its result}}
  %y = plan.guard "y" : () -> !n
}

// -----

!f = !forsyde.signal<f32>
plan.program "m" on cpu {
  // expected-error @below {{needs an argument for each state}}
  plan.feedback "y" to [] {
  ^bb0(%old: !f):
    plan.yield %old : !f
  }
}

// -----

!s = !forsyde.signal<10000xf32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  plan.feedback "y" to [] {
    // expected-error @below {{must be a map on the lanes of its feedback}}
    %y = plan.map "y" [100, 100] (%x) [#own] : (!s) -> !s {
    ^bb0(%a: f32):
      forsyde.yield %a : f32
    }
    plan.yield
  }
}

// -----

!s = !forsyde.signal<10000xf32>
plan.program "m" on cpu {
  // expected-error @below {{must yield}}
  %y = plan.cycle : !s {
    plan.yield
  }
}

// -----

!s = !forsyde.signal<10000xf32>
plan.program "m" on cpu {
  plan.cycle {
    // expected-error @below {{must stand after what it reads}}
    %y = plan.extract "y" %y : !s -> !s
    plan.yield
  }
}

// -----

!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{expects the round and its operands as arguments}}
  %y = plan.loop "y" (%x) feeds [0] : (!s) -> !s {
  ^bb0(%round: !n):
    plan.yield %x : !s
  }
}

// -----

!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs 'feeds' for each result}}
  %y = plan.loop "y" (%x) feeds [] : (!s) -> !s {
  ^bb0(%round: !n, %old: !s):
    plan.yield %x : !s
  }
}

// -----

!s = !forsyde.signal<10000xf32>
!n = !forsyde.signal<i32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{feeds a result to no signal of its type}}
  %y = plan.loop "y" (%x) feeds [1] : (!s) -> !s {
  ^bb0(%round: !n, %old: !s):
    plan.yield %x : !s
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{needs at least one item on each axis}}
  plan.forall ?x0 {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

// expected-error @below {{must be the root of a kernel, or lie in the root}}
plan.forall ?x4 {
^bb0(%tick: index, %i: index):
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{must run over all ticks just if it is the root}}
  plan.forall 4 {
  ^bb0(%i: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
    // expected-error @below {{needs two bounds for each axis of its 'box'}}
    plan.forall 4 box [2] within [0] {
    ^bb0(%i: index):
    }
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{expects an index for each axis as its arguments}}
  plan.forall ?x4 {
  ^bb0(%tick: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{needs 'before' and 'after' for each axis}}
  plan.forall ?x4 attributes {before = array<i64: 1>} {
  ^bb0(%tick: index, %i: index):
  } main {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{has margins or a 'group', but no 'main' region}}
  plan.forall ?x4 group [4] {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{needs a 'group' that reaches its last axis with edges}}
  plan.forall ?x4 group [4] attributes {before = array<i64: 0, 1>} {
  ^bb0(%tick: index, %i: index):
  } main {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ? {
  ^bb0(%tick: index):
    // expected-error @below {{needs a 'group' of as many axes as its 'box'}}
    plan.forall 4x4 box [2] within [0, 2] group [1, 2] {
    ^bb0(%i: index, %j: index):
    } main {
    ^bb0(%i: index, %j: index):
    }
  }
}

// -----

plan.kernel @k lanes reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{has a 'group' on axes that its schedule forbids}}
  plan.forall ?x4 group [1, 4] {
  ^bb0(%tick: index, %i: index):
  } main {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{needs ticks by lanes, and at least one item a chunk}}
  plan.chunks 4 {
  ^bb0(%begin: index, %end: index):
  }
}

// -----

plan.kernel @k lanes reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{needs a kernel with the schedule 'parallel'}}
  plan.chunks ?x4 {
  ^bb0(%begin: index, %end: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  // expected-error @below {{expects two indices, a third if it has several 'tiles', and loops}}
  plan.chunks ?x4 {
  ^bb0(%begin: index, %end: index):
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    // expected-error @below {{needs sums of multiples of its operands}}
    %0 = plan.index [%i mod 2]
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    // expected-error @below {{needs an index}}
    %0 = plan.index []
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    // expected-error @below {{needs an index and a positive constant}}
    %0 = plan.border wrap [%tick, %ticks]
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    // expected-error @below {{needs an index and a positive extent}}
    %0 = plan.inside [%i, 0]
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{needs an index for the row and for each of its axes}}
    %0 = plan.view %x[%i] of [4] : <f32> -> <f32>
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{have same element type}}
    %0 = plan.view %x[0] : <f32> -> <i32>
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{have same bytes}}
    %0 = plan.cast %x : <f32> -> <i8>
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{needs a kernel that takes its ticks in order}}
    %0 = plan.carry %x to %x[%i] : <f32> -> <f32>
  }
}

// -----

plan.kernel @k lanes reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{needs two of its kernel's buffers, and a lane}}
    %0 = plan.carry %x to %x[%i] : <f32> -> <f32>
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{is wide only in a 'main' region}}
    plan.copy wide %x to %x : <f32>
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{must be a reference to one integer}}
    %0 = plan.load %x : <f32>
  }
}

// -----

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    // expected-error @below {{@f is not a function of as many pointers}}
    plan.call @f() -> () : () -> ()
  }
}

// -----

plan.kernel @k parallel reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{needs a 'look_back' kernel}}
    plan.await %x to %x : <f32>, <f32>
  }
}

// -----

plan.kernel @k parallel reads [] writes [] attributes {look_back} {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %x = plan.local : <f32>
    // expected-error @below {{needs an i64 for every four bytes of the value}}
    plan.publish %x to %x : <f32>, <f32>
  }
}

// -----

!s = !forsyde.signal<4xf32>
!n = !forsyde.signal<i32>
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.program "m" on cpu {
  %x = plan.source @x : !s
  // expected-error @below {{needs a guard as its last signal and result}}
  %y = plan.loop "y" (%x) feeds [-1] stops : (!s) -> !s {
  ^bb0(%round: !n, %old: !s):
    plan.yield %old : !s
  }
}

// -----

// expected-error @below {{needs a 'guard' that is one of its 'reads'}}
plan.kernel @k parallel reads [] writes [] attributes {guard = @active} {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%t: index, %i: index):
  }
}

// -----

// expected-error @below {{needs the schedule 'lanes' for 'segments'}}
plan.kernel @k parallel reads [] writes [] attributes {segments = 1} {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
  }
}

// -----

plan.kernel @k lanes reads [] writes [] {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
  }
}
plan.program "m" on cpu {
  // expected-error @below {{@run is not a kernel}}
  plan.launch @k or <prepare = @k, link = @k, run = @run, capacity = 4>
}

// -----

plan.kernel @k parallel reads [] writes [] attributes {look_back} {
^bb0(%ticks: index):
  plan.forall ?x4 {
  ^bb0(%tick: index, %i: index):
    %slot = plan.local : <i64>
    %x = plan.local : <f32>
    // expected-error @below {{needs its slot in a buffer, which all tiles see}}
    plan.await %slot to %x : <i64>, <f32>
  }
}

// RUN: forsyde-opt %s --plan-add-gpu-program --plan-place | FileCheck %s
// RUN: forsyde-opt %s --plan-place | FileCheck %s --check-prefix=CPU
// RUN: forsyde-opt %s --plan-add-gpu-program --plan-place=min-lanes=1 | FileCheck %s --check-prefix=LANES
// RUN: forsyde-opt %s --plan-add-gpu-program --plan-place=max-narrow-work=1000000 \
// RUN:   | FileCheck %s --check-prefix=NARROW
// RUN: forsyde-opt %s --plan-add-gpu-program --plan-place=min-tick-work=1000000 \
// RUN:   | FileCheck %s --check-prefix=TICK

!s = !forsyde.signal<10000xf32>
!f = !forsyde.signal<f32>
!n = !forsyde.signal<i32>
#own = #plan.access<(t, i, j) -> (t, i, j) of [100, 100]>
#one = #plan.access<(t, i) -> (t, i) of [1]>
#window = #plan.access<(t, i, j)[k, l] -> (t, i + k - 1, j + l - 1)
                       of [100, 100] window [3, 3] clamp>
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @state state : !f {initial = dense<0.0> : tensor<1xf32>}
plan.buffer @next next of @state : !f
plan.buffer @image state : !s {initial = dense<0.0> : tensor<10000xf32>}
plan.buffer @image_next next of @image : !s
plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @one input : !f {port = #forsyde.port<"one">}
llvm.func @long(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 100000, code = 10, open = false, reads = []>}
llvm.func @add(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 10, code = 10, open = false, reads = []>}

// CPU: plan.program "m" on cpu attributes {cpu_only}
// CPU-NOT: plan.program

// CHECK: plan.program "m" on cpu
// CHECK-NOT: plan.host
// CHECK: plan.program "m" on gpu
// CHECK-NOT: plan.host
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %one = plan.source @one : !f

  // A function may need the CPU. A wire follows it there, but a reader does not.
  // CHECK: plan.map "host" {{.*}}plan.host = "a function needs something that a GPU lacks"
  // CHECK: plan.extract "wire" {{.*}}plan.host = "it only moves what the CPU computed"
  // CHECK-NOT: plan.host
  %host = plan.map "host" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call host @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %wire = plan.extract "wire" %host : !s -> !s
  %reader = plan.map "reader" [100, 100] (%wire) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.map "log" {{.*}}plan.host = "a function has side effects
  %log = plan.map "log" [100, 100] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call effects @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.map "placed" {{.*}}plan.host = "the model's placement says so"
  %placed = plan.map "placed" [100, 100] (%x) [#own] {forsyde.placement = "cpu"}
      : (!s) -> !s {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }

  // One lane stays on the CPU only if it has much to do, and the model agrees.
  // CHECK: plan.map "long" {{.*}}plan.host = "it has few lanes, each with much to do"
  // CHECK-NOT: plan.host
  // NARROW: plan.host = "the model's placement says so"
  // NARROW-NOT: plan.host
  // NARROW: plan.feedback
  %long = plan.map "long" [1] (%one) [#one] : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call @long(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %short = plan.map "short" [1] (%one) [#one] : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call @f(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  %forced = plan.map "forced" [1] (%one) [#one] {forsyde.placement = "gpu"}
      : (!f) -> !f {
  ^bb0(%a: f32):
    %r = forsyde.call @long(%a) : (f32) -> f32
    forsyde.yield %r : f32
  }
  // CHECK: plan.reduce "ordered" {{.*}}plan.host = "a fold that is not 'associative'
  // CHECK-NOT: plan.host
  %ordered = plan.reduce "ordered" (%x) {length = 10000, run = 10000}
      : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }
  %tree = plan.reduce "tree" (%x) {associative, length = 10000, run = 10000}
      : (!s) -> !f {
  ^bb0(%a: f32, %b: f32):
    %r = forsyde.call @add(%a, %b) : (f32, f32) -> f32
    forsyde.yield %r : f32
  }

  // CHECK: plan.feedback "narrow" {{.*}}plan.host = "its feedback is too narrow for a GPU"
  // CHECK: plan.map "step" {{.*}}plan.host = "its feedback is too narrow for a GPU"
  // CHECK-NOT: plan.host
  // LANES: plan.host = "the model's placement says so"
  // LANES-NOT: plan.host
  // LANES: plan.loop
  plan.feedback "narrow" to [@next] {
  ^bb0(%old: !f):
    %step = plan.map "step" [1] (%old) [#one] : (!f) -> !f {
    ^bb0(%a: f32):
      %r = forsyde.call @f(%a) : (f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %step : !f
  }
  // A tick is 10,000 times a call and nine reads: 190,000 operations.
  // TICK: plan.map "across" {{.*}}plan.host = "its feedback is too narrow for a GPU"
  plan.cycle {
    %line = plan.delay_line "z" %across to @image_next : !s
    %old = plan.extract "z" %line {age = 1} : !s -> !s
    %across = plan.map "across" [100, 100] (%old) [#window] : (!s) -> !s {
    ^bb0(%a: tensor<9xf32>):
      %r = forsyde.call @f(%a) : (tensor<9xf32>) -> f32
      forsyde.yield %r : f32
    }
    plan.yield
  }

  // The stages of a loop go together.
  // CHECK: plan.loop "loop" {{.*}}plan.host = "a function needs something
  // CHECK: plan.map "other" {{.*}}plan.host = "it takes turns with a process that runs there"
  %result = plan.loop "loop" (%x) feeds [0] {count = 5} : (!s) -> !s {
  ^bb0(%round: !n, %old: !s):
    %needy = plan.map "needy" [100, 100] (%old) [#own] : (!s) -> !s {
    ^bb0(%a: f32):
      %r = forsyde.call host @f(%a) : (f32) -> f32
      forsyde.yield %r : f32
    }
    %other = plan.map "other" [100, 100] (%needy) [#own] : (!s) -> !s {
    ^bb0(%a: f32):
      %r = forsyde.call @f(%a) : (f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %other : !s
  }
}

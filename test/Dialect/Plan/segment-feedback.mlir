// RUN: forsyde-opt %s --plan-segment-feedback | FileCheck %s
// RUN: forsyde-opt %s --plan-segment-feedback=max-lanes=0 \
// RUN:   | FileCheck %s --check-prefix=WIDE
// RUN: forsyde-opt %s --plan-segment-feedback=max-state-bytes=3 \
// RUN:   | FileCheck %s --check-prefix=LARGE
// RUN: forsyde-opt %s --plan-segment-feedback='force-ticks=64 force-repairs=5' \
// RUN:   | FileCheck %s --check-prefix=FORCED
// RUN: not forsyde-opt %s --plan-segment-feedback=force-ticks=50 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ODD
// RUN: forsyde-opt %s --plan-segment-feedback --plan-add-gpu-program --plan-place \
// RUN:   | FileCheck %s --check-prefix=PLACE

// WIDE-NOT: {{segmenting|why_in_order}}
// LARGE: "stable" {{.*}}why_in_order = "its state is large"
// FORCED: "stable" {{.*}}forced = array<i64: 64, 32, 5>
// ODD: error: forced ticks must be a multiple of 32

// PLACE: plan.program "m" on gpu
// PLACE: "stable" to [@next] attributes {narrow, segmenting
// PLACE: "partial" {{.*}}plan.host = "its feedback is too narrow for a GPU"

!f = !forsyde.signal<f32>
#one = #plan.access<(t, i) -> (t, i) of [1]>
llvm.func @smooth(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {plan.summary =
    #plan.summary<work = 2, code = 2, open = false, reads = [], total = true>}
llvm.func @walk(!llvm.ptr, !llvm.ptr, !llvm.ptr) attributes {plan.summary =
    #plan.summary<work = 2, code = 2, open = false, reads = []>}
plan.buffer @x input : !f {port = #forsyde.port<"x">}
plan.buffer @zero constant : !f {initial = dense<0.0> : tensor<1xf32>}
plan.buffer @state state : !f {initial = dense<0.0> : tensor<1xf32>}
plan.buffer @next next of @state : !f

plan.program "m" on cpu {
  %x = plan.source @x : !f
  %zero = plan.source @zero : !f

  // CHECK: "stable" {{.*}}segmenting = #plan<segmenting guess>
  plan.feedback "stable" to [@next] {
  ^bb0(%old: !f):
    %new = plan.map "step" [1] (%old, %x) [#one, #one] : (!f, !f) -> !f {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @smooth(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %new : !f
  }
  // CHECK: "partial" {{.*}}why_in_order = "a wrong state might make its function fault
  plan.feedback "partial" to [@next] {
  ^bb0(%old: !f):
    %new = plan.map "step" [1] (%old, %x) [#one, #one] : (!f, !f) -> !f {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @walk(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %new : !f
  }
  // A scan sees no wrong state, so its function need not be total.
  // CHECK: "scan" {{.*}}segmenting = #plan<segmenting scan>
  plan.feedback "scan" to [@next]
      attributes {combine = [@walk], identities = [@zero]} {
  ^bb0(%old: !f):
    %new = plan.map "step" [1] (%old, %x) [#one, #one] : (!f, !f) -> !f {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @walk(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %new : !f
  }
  // CHECK: "free" {{.*}}why_in_order = "it has no input that could make it forget
  plan.feedback "free" to [@next] {
  ^bb0(%old: !f):
    %new = plan.map "step" [1] (%old, %zero) [#one, #one] : (!f, !f) -> !f {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call @smooth(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %new : !f
  }
  // CHECK: "effects" {{.*}}why_in_order = "its function has side effects
  plan.feedback "effects" to [@next] {
  ^bb0(%old: !f):
    %new = plan.map "step" [1] (%old, %x) [#one, #one] : (!f, !f) -> !f {
    ^bb0(%a: f32, %b: f32):
      %r = forsyde.call effects @smooth(%a, %b) : (f32, f32) -> f32
      forsyde.yield %r : f32
    }
    plan.yield %new : !f
  }
}

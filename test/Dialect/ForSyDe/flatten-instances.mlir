// RUN: forsyde-opt %s --forsyde-flatten-instances --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=forsyde.instance --implicit-check-not=private

!s = !forsyde.signal<i32>
llvm.func @h(!llvm.ptr, !llvm.ptr, !llvm.ptr)

forsyde.network private @accumulator(%x: !s) -> !s {
  %sum = forsyde.mapSY "sum" (%x, %old) : (!s, !s) -> !s {
  ^bb0(%p: i32, %q: i32):
    %r = forsyde.call @h(%p, %q) : (i32, i32) -> i32
    forsyde.yield %r : i32
  }
  %old = forsyde.delaySY "old" (%sum) initial dense<0> : tensor<1xi32> : !s
  forsyde.output %old : !s
}

forsyde.network private @stage(%x: !s) -> (!s, !s) {
  %p = forsyde.parameter <"gain"> initial dense<1> : tensor<1xi32> : !s
  %y = forsyde.instance "acc" @accumulator(%x) : (!s) -> !s
  forsyde.output %y, %x : !s, !s
}

// The cycle through the two instances has its delays inside them.
// CHECK-LABEL: forsyde.network @top
// CHECK-NEXT: forsyde.parameter <"left.gain">
// CHECK-NEXT: %[[LSUM:.*]] = forsyde.mapSY "left.acc.sum" (%[[ROLD:.*]], %[[LOLD:.*]]) :
// CHECK: %[[LOLD]] = forsyde.delaySY "left.acc.old.2" (%[[LSUM]])
// CHECK-NEXT: forsyde.parameter <"right.gain">
// CHECK-NEXT: %[[RSUM:.*]] = forsyde.mapSY "right.acc.sum" (%[[LOLD]], %[[ROLD]])
// CHECK: %[[ROLD]] = forsyde.delaySY "right.acc.old" (%[[RSUM]])
// CHECK-NEXT: %[[Y:.*]] = forsyde.delaySY "left.acc.old" (%[[ROLD]])
// CHECK-NEXT: forsyde.output %[[Y]]
forsyde.network @top() -> !s {
  %l:2 = forsyde.instance "left" @stage(%r#0) : (!s) -> (!s, !s)
  %r:2 = forsyde.instance "right" @stage(%l#0) : (!s) -> (!s, !s)
  %y = forsyde.delaySY "left.acc.old" (%l#1) initial dense<0> : tensor<1xi32> : !s
  forsyde.output %y : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network private @wires(%a: !s, %b: !s) -> (!s, !s) {
  forsyde.output %a, %b : !s, !s
}

// CHECK-LABEL: forsyde.network @own_output_in_a_loop
// CHECK: ^bb0(%{{.*}}: !forsyde.signal<i32>, %[[V:.*]]: !forsyde.signal<i32>):
// CHECK-NEXT: forsyde.output %[[V]]
forsyde.network @own_output_in_a_loop(%x: !s) -> !s {
  %y = forsyde.iterateSY "loop" count 2 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%k: !s, %v: !s):
    %w:2 = forsyde.instance "w" @wires(%w#1, %v) : (!s, !s) -> (!s, !s)
    forsyde.output %w#0 : !s
  }
  forsyde.output %y : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network private @wire(%a: !s) -> !s {
  forsyde.output %a : !s
}

forsyde.network @top() -> !s {
  // expected-error @below {{instance 'a' is on a cycle without a delay: its output 'out0' is wired to itself}}
  %a = forsyde.instance "a" @wire(%b) : (!s) -> !s
  %b = forsyde.instance "b" @wire(%a) : (!s) -> !s
  forsyde.output %a : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network private @copy(%a: !s) -> !s {
  // expected-error @below {{zipSY 'a.z' is on a cycle without a delay: a.z -> b.z -> a.z}}
  %z = forsyde.zipSY "z" (%a) : (!s) -> !s
  forsyde.output %z : !s
}

forsyde.network @top() -> !s {
  %a = forsyde.instance "a" @copy(%b) : (!s) -> !s
  %b = forsyde.instance "b" @copy(%a) : (!s) -> !s
  forsyde.output %a : !s
}

// -----

!s = !forsyde.signal<i32>

forsyde.network private @late(%a: !s) -> !s {
  // expected-error @below {{delaySY 'i.z' reads earlier ticks, so it cannot be inside iterateSY 'loop'}}
  %z = forsyde.delaySY "z" (%a) initial dense<0> : tensor<1xi32> : !s
  forsyde.output %z : !s
}

forsyde.network @top(%x: !s) -> !s {
  %y = forsyde.iterateSY "loop" count 2 (%x) feeds [0] : (!s) -> !s {
  ^bb0(%k: !s, %v: !s):
    %w = forsyde.instance "i" @late(%v) : (!s) -> !s
    forsyde.output %w : !s
  }
  forsyde.output %y : !s
}

// -----

forsyde.network private @ping() {
  forsyde.instance "there" @pong() : () -> ()
  forsyde.output
}

forsyde.network private @pong() {
  // expected-error @below {{instance 'back' makes a network contain itself: ping -> pong -> ping}}
  forsyde.instance "back" @ping() : () -> ()
  forsyde.output
}

forsyde.network @top() {
  forsyde.instance "start" @ping() : () -> ()
  forsyde.output
}

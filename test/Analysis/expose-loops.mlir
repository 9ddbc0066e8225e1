// RUN: forsyde-opt %s --forsyde-expose-loops | FileCheck %s
// RUN: forsyde-opt %s --forsyde-expose-loops='min-reads=81' \
// RUN:   | FileCheck %s --check-prefix=SMALL

!s = !forsyde.signal<100xf32>
#window = #plan.access<(t, i)[k] -> (t, i + k - 20) of [100] window [40] clamp>

// The loop goes backwards through every other element. The sum passes from part
// to part in a variable, and the counter is gone.
// CHECK:      plan.nest @sum_nest {
// CHECK-NEXT: ^bb0(%[[P:.*]]: !plan.ref<40xf32>, %[[Y:.*]]: !plan.ref<f32>):
// CHECK-NEXT:   %[[S:.*]] = plan.local {width = 4 : i64} : <4xi8>
// CHECK-NEXT:   plan.call @sum_part() -> (%[[S]])
// CHECK:        scf.for %[[K:.*]] = %c0 to %c20 step %c1 {
// CHECK-NEXT:     %[[ONE:.*]] = plan.view %[[P]][%[[K]] * -2 + 39]
// CHECK-NEXT:     plan.call @sum_part_1(%[[ONE]]) -> (%[[S]])
// CHECK-NEXT:   }
// CHECK-NEXT:   plan.call @sum_part_2() -> (%[[Y]], %[[S]])
// SMALL-NOT: plan.nest
llvm.func internal @sum(%p: !llvm.ptr, %y: !llvm.ptr) {
  %zero = llvm.mlir.constant(0.0 : f32) : f32
  %last = llvm.mlir.constant(39 : i64) : i64
  %two = llvm.mlir.constant(2 : i64) : i64
  llvm.br ^trip(%last, %zero : i64, f32)
^trip(%k: i64, %s: f32):
  %at = llvm.getelementptr %p[%k] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  %x = llvm.load %at : !llvm.ptr -> f32
  %more = llvm.fadd %s, %x : f32
  %next = llvm.sub %k, %two : i64
  %again = llvm.icmp "sgt" %k, %two : i64
  llvm.cond_br %again, ^trip(%next, %more : i64, f32), ^done
^done:
  llvm.store %more, %y : f32, !llvm.ptr
  llvm.return
}

// The second subscript depends on data, so it becomes an element's number.
// CHECK-LABEL: llvm.func internal @pick_part(
// CHECK-SAME:    %{{.*}}: !llvm.ptr, %[[P:.*]]: !llvm.ptr, %{{.*}}: !llvm.ptr)
// CHECK:         %[[NUMBER:.*]] = llvm.intr.umin
// CHECK-NEXT:    llvm.getelementptr inbounds %[[P]][%[[NUMBER]]] {{.*}} x i8>
// CHECK:      plan.nest @pick_nest attributes {lookups = array<i64: 0>}
// CHECK-NEXT: ^bb0(%[[P:.*]]: !plan.ref<40xf32>, %[[Y:.*]]: !plan.ref<f32>):
// CHECK-NEXT:   %[[FIRST:.*]] = plan.view %[[P]][0]
// CHECK-NEXT:   plan.call @pick_part(%[[FIRST]], %[[P]]) -> (%[[Y]])
llvm.func internal @pick(%p: !llvm.ptr, %y: !llvm.ptr) {
  %k = llvm.load %p : !llvm.ptr -> i8
  %at = llvm.getelementptr %p[%k] : (!llvm.ptr, i8) -> !llvm.ptr, f32
  %x = llvm.load %at : !llvm.ptr -> f32
  llvm.store %x, %y : f32, !llvm.ptr
  llvm.return
}

// The window has to lie in one place, since its address is a result.
// CHECK-NOT: plan.nest @leak
llvm.func internal @leak(%p: !llvm.ptr, %y: !llvm.ptr) {
  %address = llvm.ptrtoint %p : !llvm.ptr to i32
  llvm.store %address, %y : i32, !llvm.ptr
  llvm.return
}

plan.buffer @x input : !s {port = #forsyde.port<"x">}

// CHECK: forsyde.call @sum({{.*}}) {plan.nest = @sum_nest}
// CHECK: plan.map "leaked" {{.*}} {plan.why_untiled = "its function passes a large window on
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %sums = plan.map "sums" [100] (%x) [#window] : (!s) -> !s {
  ^bb0(%p: tensor<40xf32>):
    %y = forsyde.call @sum(%p) : (tensor<40xf32>) -> f32
    forsyde.yield %y : f32
  }
  %leaked = plan.map "leaked" [100] (%x) [#window] : (!s) -> !s {
  ^bb0(%p: tensor<40xf32>):
    %y = forsyde.call @leak(%p) : (tensor<40xf32>) -> f32
    forsyde.yield %y : f32
  }
  %picked = plan.map "picked" [100] (%x) [#window] : (!s) -> !s {
  ^bb0(%p: tensor<40xf32>):
    %y = forsyde.call @pick(%p) : (tensor<40xf32>) -> f32
    forsyde.yield %y : f32
  }
}

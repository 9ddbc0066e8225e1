// RUN: forsyde-opt %s --forsyde-summarize-functions --forsyde-fold-constants \
// RUN:   | FileCheck %s
// RUN: forsyde-opt %s --forsyde-summarize-functions \
// RUN:   --forsyde-fold-constants='small-bytes=15' \
// RUN:   | FileCheck %s --check-prefix=LARGE

!s = !forsyde.signal<4xi32>
#own = #plan.access<(t, i) -> (t, i) of [4]>
#reversed = #plan.access<(t, i) -> (t, 3 - i) of [4]>
#beyond = #plan.access<(t, i)[k] -> (t, i + k + 1) of [4] window [1] clamp>
#whole = #plan.access<(t, i) -> (t) of []>

llvm.func internal @divide(%a: !llvm.ptr, %b: !llvm.ptr, %y: !llvm.ptr) {
  %0 = llvm.load %a : !llvm.ptr -> i32
  %1 = llvm.load %b : !llvm.ptr -> i32
  %2 = llvm.sdiv %0, %1 : i32
  llvm.store %2, %y : i32, !llvm.ptr
  llvm.return
}

llvm.func internal @look_up(%table: !llvm.ptr, %at: !llvm.ptr, %y: !llvm.ptr) {
  %0 = llvm.load %at : !llvm.ptr -> i32
  %1 = llvm.getelementptr %table[%0] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %2 = llvm.load %1 : !llvm.ptr -> i32
  llvm.store %2, %y : i32, !llvm.ptr
  llvm.return
}

plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !s {port = #forsyde.port<"y">}
plan.buffer @c constant : !s {initial = dense<[60, 70, 80, 90]> : tensor<4xi32>}

// A quotient by zero is 0, as on every target.
// CHECK: plan.buffer @table constant {{.*}} dense<[0, 80, 35, 20]>
// LARGE-NOT: @table

// CHECK-LABEL: plan.program
// CHECK-NOT:     plan.map "table"
// CHECK:         plan.source @table
// CHECK:         plan.map "at_an_edge"
// CHECK:         plan.map "may_fault"
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %c = plan.source @c : !s
  %i = plan.coordinates "i" [4] : !s
  %table = plan.map "table" [4] (%c, %i) [#reversed, #own] : (!s, !s) -> !s {
  ^bb0(%a: i32, %b: i32):
    %0 = forsyde.call @divide(%a, %b) : (i32, i32) -> i32
    forsyde.yield %0 : i32
  }
  %edge = plan.map "at_an_edge" [4] (%c, %i) [#beyond, #own] : (!s, !s) -> !s {
  ^bb0(%a: i32, %b: i32):
    %0 = forsyde.call @divide(%a, %b) : (i32, i32) -> i32
    forsyde.yield %0 : i32
  }
  %wild = plan.map "may_fault" [4] (%c, %c) [#whole, #own] : (!s, !s) -> !s {
  ^bb0(%a: tensor<4xi32>, %b: i32):
    %0 = forsyde.call @look_up(%a, %b) : (tensor<4xi32>, i32) -> i32
    forsyde.yield %0 : i32
  }
  %y = plan.map "y" [4] (%x, %table, %edge, %wild) [#own, #own, #own, #own]
      : (!s, !s, !s, !s) -> !s {
  ^bb0(%a: i32, %b: i32, %d: i32, %e: i32):
    %0 = forsyde.call @divide(%a, %b) : (i32, i32) -> i32
    %1 = forsyde.call @divide(%0, %d) : (i32, i32) -> i32
    %2 = forsyde.call @divide(%1, %e) : (i32, i32) -> i32
    forsyde.yield %2 : i32
  }
  plan.sink %y to @y : !s
}

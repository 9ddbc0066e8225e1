// RUN: forsyde-opt %s --forsyde-drop-copies | FileCheck %s

!s = !forsyde.signal<4xi32>
!frames = !forsyde.signal<8xi32>
#own = #plan.access<(t, i) -> (t, i) of [1]>
#stream = #plan.access<(t, i)[k] -> (t, 2 * i + k - 2) of [4] window [4] past>

llvm.func internal @copy(%x: !llvm.ptr, %y: !llvm.ptr) {
  %0 = llvm.mlir.constant(16 : i64) : i64
  "llvm.intr.memcpy"(%y, %x, %0) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  llvm.return
}

llvm.func internal @copy_some(%x: !llvm.ptr, %y: !llvm.ptr) {
  %0 = llvm.load %x : !llvm.ptr -> i64
  llvm.store %0, %y : i64, !llvm.ptr
  llvm.return
}

plan.buffer @x input : !s {port = #forsyde.port<"x">}
plan.buffer @y output : !frames {port = #forsyde.port<"y">}
plan.buffer @state state : !s {initial = dense<0> : tensor<4xi32>}
plan.buffer @next next of @state : !s

// CHECK:      %[[X:.*]] = plan.source @x
// CHECK-NEXT: plan.map "some" [1] (%[[X]])
// CHECK:      plan.map "frames" [2, 4]
// CHECK-SAME:   (d0, d1, d2) -> (d0, d1 * 2 + d2 - 2) of [4] past>
// CHECK-NEXT: ^bb0(%[[ONE:.*]]: i32):
// CHECK-NEXT:   forsyde.yield %[[ONE]]
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %all = plan.map "all" [1] (%x) [#own] : (!s) -> !s {
  ^bb0(%a: tensor<4xi32>):
    %0 = forsyde.call @copy(%a) : (tensor<4xi32>) -> tensor<4xi32>
    forsyde.yield %0 : tensor<4xi32>
  }
  %some = plan.map "some" [1] (%all) [#own] : (!s) -> !s {
  ^bb0(%a: tensor<4xi32>):
    %0 = forsyde.call @copy_some(%a) : (tensor<4xi32>) -> tensor<4xi32>
    forsyde.yield %0 : tensor<4xi32>
  }
  %line = plan.delay_line "line" %some to @next : !s
  %y = plan.map "frames" [2] (%line) [#stream] : (!s) -> !frames {
  ^bb0(%a: tensor<4xi32>):
    %0 = forsyde.call @copy(%a) : (tensor<4xi32>) -> tensor<4xi32>
    forsyde.yield %0 : tensor<4xi32>
  }
  plan.sink %y to @y : !frames
}

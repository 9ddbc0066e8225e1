// RUN: forsyde-opt %s --forsyde-spread-loops | FileCheck %s
// RUN: forsyde-opt %s --forsyde-spread-loops='min-trips=41' \
// RUN:   | FileCheck %s --check-prefix=SHORT

!s = !forsyde.signal<120xi32>
#own = #plan.access<(t, i) -> (t, i) of [3]>

// The counter starts from the lane's coordinate, and the loop is gone.
// CHECK-LABEL: llvm.func internal @reverse_trip(
// CHECK-SAME:    %{{.*}}: !llvm.ptr {llvm.noalias}, %[[J:.*]]: !llvm.ptr, %{{.*}}: !llvm.ptr {llvm.noalias})
// CHECK:         llvm.load %[[J]]
// CHECK-NOT:     llvm.cond_br
// CHECK:         llvm.return
// SHORT-NOT: _trip
llvm.func internal @reverse(%x: !llvm.ptr, %y: !llvm.ptr) {
  %zero = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %last = llvm.mlir.constant(39 : i64) : i64
  llvm.br ^trip(%zero : i64)
^trip(%j: i64):
  %k = llvm.sub %last, %j : i64
  %from = llvm.getelementptr %x[%k] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  %to = llvm.getelementptr %y[%j] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  %value = llvm.load %from : !llvm.ptr -> i32
  llvm.store %value, %to : i32, !llvm.ptr
  %next = llvm.add %j, %one : i64
  %again = llvm.icmp "slt" %j, %last : i64
  llvm.cond_br %again, ^trip(%next : i64), ^done
^done:
  llvm.return
}

plan.buffer @x input : !s {port = #forsyde.port<"x">}

// CHECK-LABEL: plan.program "m" on cpu
// CHECK:         forsyde.call @reverse(
plan.program "m" on cpu {
  %x = plan.source @x : !s
  %y = plan.map "p" [3] (%x) [#own] : (!s) -> !s {
  ^bb0(%p: tensor<40xi32>):
    %q = forsyde.call @reverse(%p) : (tensor<40xi32>) -> tensor<40xi32>
    forsyde.yield %q : tensor<40xi32>
  }
}

// CHECK-LABEL: plan.program "m" on gpu
// CHECK:         %[[LANES:.*]]:2 = plan.coordinates "p" [3, 40]
// CHECK:         plan.map "p" [3, 40] (%{{.*}}, %[[LANES]]#1)
// CHECK-SAME:      (d0, d1, d2) -> (d0, d1) of [3]
// CHECK:           forsyde.call @reverse_trip({{.*}}) : (tensor<40xi32>, i32) -> i32
plan.program "m" on gpu {
  %x = plan.source @x : !s
  %y = plan.map "p" [3] (%x) [#own] : (!s) -> !s {
  ^bb0(%p: tensor<40xi32>):
    %q = forsyde.call @reverse(%p) : (tensor<40xi32>) -> tensor<40xi32>
    forsyde.yield %q : tensor<40xi32>
  }
}

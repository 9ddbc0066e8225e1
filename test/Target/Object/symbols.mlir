// RUN: forsyde compile %s --name=m --target=cpu --emit=llvm -o %t.ll
// RUN: FileCheck %s --input-file=%t.ll

// Only what may change is listed, and a thread's variable is the instance's.
// CHECK-DAG: @calls = internal global i32 7
// CHECK-DAG: @recent = internal global [3 x double] zeroinitializer
// CHECK-DAG: @{{.*}}statics = hidden {{.*}} [{ ptr, i64, i8 } { ptr @calls, i64 4, i8 0 }, { ptr, i64, i8 } { ptr @recent, i64 24, i8 0 }, { ptr, i64, i8 } zeroinitializer]
// CHECK-DAG: @{{.*}}ptx = hidden {{.*}} [1 x i8] zeroinitializer
// CHECK-NOT: @count(
// CHECK: define hidden void @{{.*}}m_kernel_
// CHECK-NOT: @count(
// CHECK: "PIC Level", i32 2
llvm.mlir.global external @calls(7 : i32) : i32
llvm.mlir.global external thread_local @recent(dense<0.0> : tensor<3xf64>)
    : !llvm.array<3 x f64>
llvm.mlir.global external constant @step(2 : i32) : i32

llvm.func @count(%in: !llvm.ptr, %out: !llvm.ptr) {
  %calls = llvm.mlir.addressof @calls : !llvm.ptr
  %step = llvm.mlir.addressof @step : !llvm.ptr
  %0 = llvm.load %calls : !llvm.ptr -> i32
  %1 = llvm.load %step : !llvm.ptr -> i32
  %2 = llvm.add %0, %1 : i32
  llvm.store %2, %calls : i32, !llvm.ptr
  llvm.store %2, %out : i32, !llvm.ptr
  %recent = llvm.mlir.addressof @recent : !llvm.ptr
  %own = "llvm.intr.threadlocal.address"(%recent) : (!llvm.ptr) -> !llvm.ptr
  llvm.store %2, %own : i32, !llvm.ptr
  llvm.return
}

!s = !forsyde.signal<i32>
forsyde.network @m(%x: !s {forsyde.port = #forsyde.port<"x">})
    -> (!s {forsyde.port = #forsyde.port<"y">}) {
  %y = forsyde.mapSY "count" (%x) : (!s) -> !s {
  ^bb0(%a: i32):
    %b = forsyde.call effects @count(%a) : (i32) -> i32
    forsyde.yield %b : i32
  }
  forsyde.output %y : !s
}

; RUN: forsyde-llvm-opt -S -passes=forsyde-move-locals-to-heap %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: define void @large(
; CHECK-NOT: alloca [4097
; CHECK: call ptr @forsyde.allocate(
; CHECK: call void @use(
; CHECK: call void @free(
; CHECK: ret void
define void @large() {
  %array = alloca [4097 x i8]
  call void @use(ptr %array)
  ret void
}

; CHECK-LABEL: define void @small(
; CHECK-NEXT: %array = alloca [4096 x i8]
; CHECK-NEXT: call void @use(ptr %array)
; CHECK-NEXT: ret void
define void @small() {
  %array = alloca [4096 x i8]
  call void @use(ptr %array)
  ret void
}

declare void @use(ptr) nounwind

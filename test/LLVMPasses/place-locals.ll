; RUN: forsyde-llvm-opt -S -passes=forsyde-place-locals %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; The kernel has 64 bytes already. The array adds 8,192, and 16 to align them.
; CHECK: @forsyde_locals_large = constant i64 8272
; CHECK: @forsyde_locals_small = constant i64 64
@forsyde_locals_large = constant i64 64
@forsyde_locals_small = constant i64 64

; CHECK-LABEL: define void @large(
; CHECK-NEXT: %[[SLOT:.+]] = getelementptr ptr, ptr %buffers, i64 2
; CHECK-NEXT: %[[MEMORY:.+]] = load ptr, ptr %[[SLOT]]
; CHECK-NEXT: %[[REST:.+]] = getelementptr i8, ptr %[[MEMORY]], i64 64
; CHECK-NEXT: call void @large.loops(ptr %[[REST]])
define void @large(ptr %buffers) {
  call void @large.loops()
  ret void
}

define internal void @large.loops() "forsyde-buffers"="2" {
  %array = alloca [8192 x i8]
  call void @use(ptr %array)
  ret void
}

; CHECK-LABEL: define void @small(
; CHECK-NEXT: call void @small.loops()
define void @small(ptr %buffers) {
  call void @small.loops()
  ret void
}

; CHECK-LABEL: define internal void @small.loops()
; CHECK-NEXT: alloca [16 x i8]
define internal void @small.loops() "forsyde-buffers"="2" {
  %array = alloca [16 x i8]
  call void @use(ptr %array)
  ret void
}

; CHECK-LABEL: define internal void @large.loops(ptr noalias
; CHECK-NOT: alloca
; CHECK: call void @use(
declare void @use(ptr)

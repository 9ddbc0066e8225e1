; RUN: forsyde-llvm-opt -S -passes=forsyde-mark-array-loops %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @fits_registers(
; CHECK: br i1 %done, label %exit, label %loop, !llvm.loop ![[LOOP:[0-9]+]]
define void @fits_registers() {
entry:
  %array = alloca [128 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i32, ptr %array, i64 %i
  store i32 1, ptr %address
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 128
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @too_large(
; CHECK: br i1 %done, label %exit, label %loop{{$}}
define void @too_large() {
entry:
  %array = alloca [129 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i32, ptr %array, i64 %i
  store i32 1, ptr %address
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 129
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK: ![[LOOP]] = distinct !{![[LOOP]], ![[FULL:[0-9]+]]}
; CHECK: ![[FULL]] = !{!"llvm.loop.unroll.full"

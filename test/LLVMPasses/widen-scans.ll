; RUN: forsyde-llvm-opt -S -passes=forsyde-widen-scans %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; SSE takes four elements at once, and leaves the last four to the scalar loop.
; CHECK-LABEL: @integers(
; CHECK: %[[X:.+]] = load <4 x i32>
; CHECK: %[[BY1:.+]] = shufflevector <4 x i32> zeroinitializer, <4 x i32> %[[X]], <4 x i32> <i32 3, i32 4, i32 5, i32 6>
; CHECK: %[[PAIRS:.+]] = add <4 x i32> %[[X]], %[[BY1]]
; CHECK: shufflevector <4 x i32> zeroinitializer, <4 x i32> %[[PAIRS]], <4 x i32> <i32 2, i32 3, i32 4, i32 5>
; CHECK: store <4 x i32>
; CHECK: %i = phi i64 {{.*}}[ 96,
define void @integers(ptr noalias %x, ptr noalias %y) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %from = getelementptr i32, ptr %x, i64 %i
  %to = getelementptr i32, ptr %y, i64 %i
  %element = load i32, ptr %from
  %sum = add i32 %total, %element
  store i32 %sum, ptr %to
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Another grouping would round differently.
; CHECK-LABEL: @floats(
; CHECK-NOT: x float>
define void @floats(ptr noalias %x, ptr noalias %y) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi float [ 0.0, %entry ], [ %sum, %loop ]
  %from = getelementptr float, ptr %x, i64 %i
  %to = getelementptr float, ptr %y, i64 %i
  %element = load float, ptr %from
  %sum = fadd float %total, %element
  store float %sum, ptr %to
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

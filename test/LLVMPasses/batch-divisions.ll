; RUN: forsyde-llvm-opt -S -passes=forsyde-mark-division-loops,forsyde-batch-divisions %s \
; RUN:   | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; The two share a reciprocal and a test, and their sum waits for that test.
; CHECK-LABEL: @independent(
; CHECK: @llvm.nvvm.rcp.approx.ftz.f(float %d)
; CHECK-NOT: {{rcp|fdiv}}
; CHECK: br i1
; CHECK: %x = fdiv float %a, %d
; CHECK-NEXT: %y = fdiv float %b, %d
; CHECK-COUNT-2: phi float
; CHECK-NEXT: %twice = fadd
define float @independent(float %a, float %b, float %d) {
  %x = fdiv float %a, %d
  %twice = fadd float %x, %x
  %y = fdiv float %b, %d
  %sum = fadd float %twice, %y
  ret float %sum
}

; The first division waits for the second, beyond a branch.
; CHECK-LABEL: @apart(
; CHECK: {{^}}join:
; CHECK: @llvm.nvvm.rcp.approx.ftz.f(float %d)
; CHECK-COUNT-2: fdiv
define float @apart(float %a, float %d, i1 %is.rare) {
entry:
  %x = fdiv float %a, %d
  br i1 %is.rare, label %rare, label %join
rare:
  br label %join
join:
  %b = phi float [ 2.0, %entry ], [ 3.0, %rare ]
  %y = fdiv float %b, %d
  %sum = fadd float %x, %y
  ret float %sum
}

; Nothing could overlap here.
; CHECK-LABEL: @chained(
; CHECK-NOT: approx
; CHECK: br i1 %done, label %exit, label %loop{{$}}
define float @chained(float %a) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi float [ %a, %entry ], [ %y, %loop ]
  %root = call float @llvm.sqrt.f32(float %x)
  %y = fdiv float %a, %root
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret float %y
}

; CHECK-LABEL: @steps(
; CHECK: br i1 %done, label %exit, label %loop, !llvm.loop
; CHECK: !{!"llvm.loop.unroll.count", i32 8}
define float @steps() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %sum, %loop ]
  %x = sitofp i32 %i to float
  %root = call float @llvm.sqrt.f32(float %x)
  %sum = fadd float %old, %root
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret float %sum
}

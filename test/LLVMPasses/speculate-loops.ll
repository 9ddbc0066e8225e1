; RUN: forsyde-llvm-opt -S -passes=forsyde-speculate-loops %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; Eight steps run singly, then two strides of eight take turns, and the loop
; itself repeats the stride that overshot.
; CHECK-LABEL: @computes(
; CHECK-COUNT-8: br i1 %goes.on.peel
; CHECK: {{^}}ahead:
; CHECK-COUNT-8: fmul float
; CHECK-NOT: fmul
; CHECK: br i1 %{{.+}}, label %[[SECOND:ahead[0-9]+]], label %loop
; CHECK: [[SECOND]]:
; CHECK-COUNT-8: fmul float
; CHECK-NOT: fmul
; CHECK: br i1 %{{.+}}, label %ahead, label %loop
define float @computes(float %c) {
entry:
  br label %loop
loop:
  %x = phi float [ %c, %entry ], [ %next, %loop ]
  %next = fmul float %x, %c
  %goes.on = fcmp olt float %next, 4.0
  br i1 %goes.on, label %loop, label %exit
exit:
  ret float %next
}

; CHECK-LABEL: @has_two_exits(
; CHECK: {{^}}ahead:
; CHECK-NOT: br
; CHECK-COUNT-8: fcmp
; CHECK: br i1 %{{.+}}, label %ahead{{[0-9]+}}, label %test
define i32 @has_two_exits(float %c, i32 %limit) {
entry:
  br label %test
test:
  %x = phi float [ %c, %entry ], [ %next, %step ]
  %n = phi i32 [ 0, %entry ], [ %n.next, %step ]
  %leaves = fcmp ogt float %x, 4.0
  br i1 %leaves, label %exit, label %step
step:
  %next = fmul float %x, %c
  %n.next = add i32 %n, 1
  %goes.on = icmp slt i32 %n.next, %limit
  br i1 %goes.on, label %test, label %exit
exit:
  %result = phi i32 [ %n, %test ], [ -1, %step ]
  ret i32 %result
}

; A store could not be taken back.
; CHECK-LABEL: @stores(
; CHECK: fmul
; CHECK-NOT: fmul
define float @stores(float %c, ptr %last) {
entry:
  br label %loop
loop:
  %x = phi float [ %c, %entry ], [ %next, %loop ]
  %next = fmul float %x, %c
  store float %next, ptr %last
  %goes.on = fcmp olt float %next, 4.0
  br i1 %goes.on, label %loop, label %exit
exit:
  ret float %next
}

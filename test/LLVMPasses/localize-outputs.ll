; RUN: forsyde-llvm-opt -S -passes=forsyde-localize-outputs,sroa %s | FileCheck %s

; CHECK-LABEL: @counts(
; CHECK: {{^}}loop:
; CHECK-NOT: store
; CHECK: {{^}}exit:
; CHECK: store i32 %next
define void @counts(ptr noalias align 4 dereferenceable(4) %out) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %out
  %next = add i32 %old, 3
  store i32 %next, ptr %out
  %done = icmp sgt i32 %next, 99
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @too_large(
; CHECK: {{^}}loop:
; CHECK: store i32 %next, ptr %out
; CHECK: {{^}}exit:
define void @too_large(ptr noalias align 4 dereferenceable(260) %out) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %out
  %next = add i32 %old, 3
  store i32 %next, ptr %out
  %done = icmp sgt i32 %next, 99
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

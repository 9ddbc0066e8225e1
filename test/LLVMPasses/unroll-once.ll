; RUN: forsyde-llvm-opt -S -passes='forsyde-inline-helpers,function(forsyde-unroll-once)' %s \
; RUN:   | FileCheck %s

; The loop has a constant length once it stands in the process's function.
; CHECK-LABEL: define float @process(
; CHECK-COUNT-3: load float
; CHECK-NOT: {{br|call}}
; CHECK: ret float
define float @process(ptr dereferenceable(12) %in) {
  %sum = call float @add(ptr %in, i64 3)
  ret float %sum
}

; CHECK-LABEL: define float @other(
; CHECK-NEXT: call float @add(
define float @other(ptr %in) {
  %sum = call float @add(ptr %in, i64 3)
  ret float %sum
}

define internal float @add(ptr %in, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %sum, %loop ]
  %address = getelementptr float, ptr %in, i64 %i
  %x = load float, ptr %address
  %sum = fadd float %old, %x
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret float %sum
}

; RUN: forsyde-llvm-opt -S -passes=forsyde-hoist-token-loads %s | FileCheck %s

; The second index may be wrong when the loop ends at once, so it is clamped.
; The last argument may change, so its load stays.
; CHECK-LABEL: @behind_an_exit(
; CHECK: %a = load float, ptr %c
; CHECK: call i64 @llvm.umin.i64(i64 %{{.+}}, i64 28)
; CHECK: %b = load float
; CHECK: {{^}}step:
; CHECK-NEXT: %d = load float, ptr %other
define void @behind_an_exit(ptr noalias readonly align 4 dereferenceable(32) %c, i64 %k, ptr dereferenceable(4) %other) {
entry:
  br label %test
test:
  %x = phi float [ 0.0, %entry ], [ %next, %step ]
  %leaves = fcmp ogt float %x, 4.0
  br i1 %leaves, label %exit, label %step
step:
  %a = load float, ptr %c
  %address = getelementptr inbounds float, ptr %c, i64 %k
  %b = load float, ptr %address
  %d = load float, ptr %other
  %sum = fadd float %a, %d
  %next = call float @llvm.fma.f32(float %x, float %b, float %sum)
  store float %next, ptr %other
  br label %test
exit:
  ret void
}

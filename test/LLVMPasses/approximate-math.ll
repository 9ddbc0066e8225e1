; RUN: forsyde-llvm-opt -S -passes=forsyde-approximate-math %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; log(x) = log2(x) * ln(2), where ln(2) = 0.693147 is 0x3FE62E43 as a double.
; CHECK-LABEL: @rough(
; CHECK-NEXT: %[[BITS:.+]] = call afn float @llvm.nvvm.lg2.approx.f(float %x)
; CHECK-NEXT: %[[Y:.+]] = fmul afn float %[[BITS]], 0x3FE62E4300000000
; CHECK-NEXT: ret float %[[Y]]
define float @rough(float %x) {
  %y = call afn float @logf(float %x)
  ret float %y
}

; CHECK-LABEL: @not_allowed(
; CHECK-NEXT: call float @logf(float %x)
define float @not_allowed(float %x) {
  %y = call float @logf(float %x)
  ret float %y
}

; CHECK-LABEL: @not_in_hardware(
; CHECK-NEXT: call afn double @log(double %x)
define double @not_in_hardware(double %x) {
  %y = call afn double @log(double %x)
  ret double %y
}

; CHECK-LABEL: @over_a_root(
; CHECK: %[[R:.+]] = call afn float @llvm.nvvm.rsqrt.approx.f(float %x)
; CHECK-NEXT: fmul afn float %a, %[[R]]
define float @over_a_root(float %a, float %x) {
  %root = call afn float @llvm.sqrt.f32(float %x)
  %y = fdiv afn float %a, %root
  ret float %y
}

declare float @logf(float)
declare double @log(double)

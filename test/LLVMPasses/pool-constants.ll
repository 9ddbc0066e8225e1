; RUN: forsyde-llvm-opt -S -passes=forsyde-pool-constants %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; Both uses share one element.
; CHECK: @forsyde_coefficients = addrspace(4) externally_initialized global [1 x double] [double 1.000000e-01]

; CHECK-LABEL: @needs_both_halves(
; CHECK-NEXT: %[[A:.+]] = load double, ptr addrspace(4) @forsyde_coefficients
; CHECK-NEXT: %[[B:.+]] = load double, ptr addrspace(4) @forsyde_coefficients
; CHECK-NEXT: @llvm.fma.f64(double %x, double %[[A]], double %[[B]])
define double @needs_both_halves(double %x) {
  %y = call double @llvm.fma.f64(double %x, double 0.1, double 0.1)
  ret double %y
}

; CHECK-LABEL: @fits_the_instruction(
; CHECK-NEXT: @llvm.fma.f64(double %x, double %x, double 5.000000e-01)
define double @fits_the_instruction(double %x) {
  %y = call double @llvm.fma.f64(double %x, double %x, double 0.5)
  ret double %y
}

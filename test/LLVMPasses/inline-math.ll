; RUN: forsyde-llvm-opt -S -passes=forsyde-inline-math %s | FileCheck %s
; RUN: forsyde-llvm-opt -S -passes='forsyde-inline-math<host>' %s \
; RUN:   | FileCheck %s --check-prefix=HOST

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: define float @with_fma(
; CHECK-NEXT: fmul float %x, %x
; CHECK-NEXT: call float @rare(
define float @with_fma(float %x) "target-features"="+avx2,+fma" {
  %y = call float @square(float %x)
  %z = call float @rare(float %y)
  ret float %z
}

; CHECK-LABEL: define float @baseline(
; CHECK-NEXT: call float @square(
; HOST-LABEL: define float @baseline(
; HOST-NEXT: fmul float %x, %x
define float @baseline(float %x) {
  %y = call float @square(float %x)
  ret float %y
}

; CHECK-LABEL: define internal float @square(
; CHECK: @__cpu_model
; CHECK: call float @square.{{[0-9]+}}.avx2(
; HOST-NOT: @__cpu_model
define internal float @square(float %x) "forsyde-math" {
  %y = fmul float %x, %x
  ret float %y
}

define internal float @rare(float %x) cold "forsyde-math" {
  %y = fneg float %x
  ret float %y
}

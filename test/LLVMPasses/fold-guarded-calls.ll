; RUN: forsyde-llvm-opt -S -passes=forsyde-fold-guarded-calls %s | FileCheck %s

; CHECK-LABEL: @never(
; CHECK-NEXT: ret float %usual
define float @never(float %usual, float %x) {
  %y = call float @guarded.reduce.1(i1 false, float %usual, float %x)
  ret float %y
}

; CHECK-LABEL: @sometimes(
; CHECK-NEXT: call float @guarded.reduce.1(i1 %huge,
define float @sometimes(i1 %huge, float %usual, float %x) {
  %y = call float @guarded.reduce.1(i1 %huge, float %usual, float %x)
  ret float %y
}

; CHECK-LABEL: @unguarded(
; CHECK-NEXT: call float @choose(i1 false,
define float @unguarded(float %usual, float %x) {
  %y = call float @choose(i1 false, float %usual, float %x)
  ret float %y
}

declare float @guarded.reduce.1(i1, float, float) "forsyde-guards"="reduce"
declare float @choose(i1, float, float)

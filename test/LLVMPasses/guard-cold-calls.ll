; RUN: forsyde-llvm-opt -S -passes=forsyde-guard-cold-calls %s | FileCheck %s

; CHECK-LABEL: define float @of_library(
; CHECK-NEXT: entry:
; CHECK-NEXT: %[[Y:.+]] = call float @guarded.reduce.1(i1 %huge, float 0.000000e+00, float %x)
; CHECK-NOT: call
; CHECK: phi float [ %[[Y]], %entry ], [ %[[Y]], %rare ]
define float @of_library(i1 %huge, float %x) {
entry:
  br i1 %huge, label %rare, label %join
rare:
  %reduced = call float @reduce(float %x)
  br label %join
join:
  %y = phi float [ 0.0, %entry ], [ %reduced, %rare ]
  ret float %y
}

; A user's cold function may have effects.
; CHECK-LABEL: define float @of_user(
; CHECK: rare:
; CHECK-NEXT: call float @complain(float %x)
define float @of_user(i1 %huge, float %x) {
entry:
  br i1 %huge, label %rare, label %join
rare:
  %other = call float @complain(float %x)
  br label %join
join:
  %y = phi float [ 0.0, %entry ], [ %other, %rare ]
  ret float %y
}

; CHECK: declare <8 x float> @guarded.reduce.8(<8 x i1>, <8 x float>, <8 x float>)
declare float @reduce(float) cold "forsyde-math"
declare float @complain(float) cold

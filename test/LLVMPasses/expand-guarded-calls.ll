; RUN: forsyde-llvm-opt -S -passes=forsyde-expand-guarded-calls %s | FileCheck %s

; The loop visits the lanes whose bits are set, and runs only if there are any.
; CHECK-LABEL: @four_lanes(
; CHECK: %[[LANES:.+]] = bitcast <4 x i1> %{{.+}} to i4
; CHECK: %[[ANY:.+]] = icmp ne i4 %[[LANES]], 0
; CHECK: br i1 %[[ANY]]
; CHECK: %[[LANE:.+]] = call i4 @llvm.cttz.i4(
; CHECK: %[[X:.+]] = extractelement <4 x float> %{{.+}}, i4 %[[LANE]]
; CHECK: %[[Y:.+]] = call float @reduce(float %[[X]])
; CHECK: %[[ALL:.+]] = insertelement <4 x float> %{{.+}}, float %[[Y]], i4 %[[LANE]]
; CHECK: phi <4 x float> [ %usual, %{{.+}} ], [ %[[ALL]], %{{.+}} ]
define <4 x float> @four_lanes(<4 x i1> %huge, <4 x float> %usual, <4 x float> %x) {
  %y = call <4 x float> @guarded.reduce.4(<4 x i1> %huge, <4 x float> %usual, <4 x float> %x)
  ret <4 x float> %y
}

; CHECK-LABEL: @unguarded(
; CHECK-NEXT: call float @reduce(float %x)
; CHECK-NEXT: ret
define float @unguarded(float %x) {
  %y = call float @reduce(float %x)
  ret float %y
}

; CHECK-NOT: @guarded
declare <4 x float> @guarded.reduce.4(<4 x i1>, <4 x float>, <4 x float>) "forsyde-guards"="reduce"
declare float @reduce(float) cold "forsyde-math"

; RUN: forsyde-llvm-opt -S -passes=forsyde-widen-min-max %s | FileCheck %s

; A chain stays wide, unless its signedness changes.

; CHECK-LABEL: @chain
; CHECK: %[[LEAST:.*]] = call i32 @llvm.umin.i32
; CHECK: %[[MOST:.*]] = call i32 @llvm.umax.i32(i32 %[[LEAST]], i32 200)
; CHECK: %[[BYTE:.*]] = trunc i32 %[[MOST]] to i8
; CHECK: %[[SIGNED:.*]] = sext i8 %[[BYTE]] to i32
; CHECK: call i32 @llvm.smin.i32(i32 %[[SIGNED]], i32 -56)
define i8 @chain(i8 %a, i8 %b) {
  %least = call i8 @llvm.umin.i8(i8 %a, i8 %b)
  %most = call i8 @llvm.umax.i8(i8 %least, i8 200)
  %signed = call i8 @llvm.smin.i8(i8 %most, i8 200)
  ret i8 %signed
}

; RUN: forsyde-llvm-opt -S -passes=forsyde-narrow-integers %s | FileCheck %s

; CHECK-LABEL: @distance(
; CHECK: %[[DIFFERENCE:.+]] = sub i16
; CHECK: %[[ABS:.+]] = call i16 @llvm.abs.i16(i16 %[[DIFFERENCE]], i1 false)
; CHECK: %[[Y:.+]] = trunc i16 %[[ABS]] to i8
; CHECK: ret i8 %[[Y]]
define i8 @distance(i8 %a, i8 %b) {
  %wide.a = zext i8 %a to i32
  %wide.b = zext i8 %b to i32
  %difference = sub i32 %wide.a, %wide.b
  %abs = call i32 @llvm.abs.i32(i32 %difference, i1 true)
  %y = trunc i32 %abs to i8
  ret i8 %y
}

; 255 * 255 would be negative in 16 bits, and so win the comparison.
; CHECK-LABEL: @product(
; CHECK-NOT: i16
; CHECK: ret i8 %y
define i8 @product(i8 %a, i8 %b) {
  %wide.a = zext i8 %a to i32
  %wide.b = zext i8 %b to i32
  %product = mul i32 %wide.a, %wide.b
  %min = call i32 @llvm.smin.i32(i32 %product, i32 255)
  %y = trunc i32 %min to i8
  ret i8 %y
}

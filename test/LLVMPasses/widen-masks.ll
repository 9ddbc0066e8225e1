; RUN: forsyde-llvm-opt -S -passes=forsyde-widen-masks %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @without_mask_registers(
; CHECK: %[[MASK:.+]] = phi <16 x i32>
; CHECK: %[[LEFT:.+]] = and <16 x i32> %[[MASK]]
; CHECK: %[[BITS:.+]] = icmp slt <16 x i32> %[[LEFT]], zeroinitializer
; CHECK: ret <16 x i1> %[[BITS]]
define <16 x i1> @without_mask_registers(<16 x i1> %start, <16 x i1> %test, i1 %done) "target-features"="+avx2" {
entry:
  br label %loop
loop:
  %mask = phi <16 x i1> [ %start, %entry ], [ %left, %loop ]
  %left = and <16 x i1> %mask, %test
  br i1 %done, label %exit, label %loop
exit:
  ret <16 x i1> %left
}

; CHECK-LABEL: @with_mask_registers(
; CHECK: %mask = phi <16 x i1>
; CHECK-NEXT: %left = and <16 x i1>
define <16 x i1> @with_mask_registers(<16 x i1> %start, <16 x i1> %test, i1 %done) "target-features"="+avx512f" {
entry:
  br label %loop
loop:
  %mask = phi <16 x i1> [ %start, %entry ], [ %left, %loop ]
  %left = and <16 x i1> %mask, %test
  br i1 %done, label %exit, label %loop
exit:
  ret <16 x i1> %left
}

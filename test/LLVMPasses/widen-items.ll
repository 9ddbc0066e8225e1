; RUN: forsyde-llvm-opt -S -passes=forsyde-widen-items %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; Sixteen items fill two vectors of AVX2. The scalar loop remains for the rest.
; CHECK-LABEL: define void @independent(
; CHECK-DAG: @llvm.masked.load.v16f32
; CHECK-DAG: fmul <16 x float>
; CHECK-DAG: fcmp olt <16 x float>
; CHECK-DAG: @llvm.masked.store.v16f32
; CHECK-DAG: fmul float
define void @independent(ptr noalias %in, ptr noalias %out, i64 %count) "forsyde-buffers"="2" "target-features"="+avx2" {
entry:
  br label %item
item:
  %i = phi i64 [ 0, %entry ], [ %i.next, %result ]
  %from = getelementptr float, ptr %in, i64 %i
  %c = load float, ptr %from
  br label %step
step:
  %x = phi float [ %c, %item ], [ %x.next, %step ]
  %square = fmul float %x, %x
  %x.next = fadd float %square, %c
  %goes.on = fcmp olt float %x.next, 4.0
  br i1 %goes.on, label %step, label %result
result:
  %to = getelementptr float, ptr %out, i64 %i
  store float %x.next, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %count
  br i1 %done, label %exit, label %item, !llvm.loop !0
exit:
  ret void
}

; Nothing says that these items are independent.
; CHECK-LABEL: define void @unmarked(
; CHECK-NOT: x float>
; CHECK: ret void
define void @unmarked(ptr noalias %in, ptr noalias %out, i64 %count) "forsyde-buffers"="2" "target-features"="+avx2" {
entry:
  br label %item
item:
  %i = phi i64 [ 0, %entry ], [ %i.next, %result ]
  %from = getelementptr float, ptr %in, i64 %i
  %c = load float, ptr %from
  br label %step
step:
  %x = phi float [ %c, %item ], [ %x.next, %step ]
  %square = fmul float %x, %x
  %x.next = fadd float %square, %c
  %goes.on = fcmp olt float %x.next, 4.0
  br i1 %goes.on, label %step, label %result
result:
  %to = getelementptr float, ptr %out, i64 %i
  store float %x.next, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %count
  br i1 %done, label %exit, label %item
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}

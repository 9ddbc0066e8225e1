; RUN: sed 's/STRIDE/1/' %s | forsyde-llvm-opt -S -passes=forsyde-widen-items \
; RUN:   | FileCheck %s --check-prefix=DENSE --implicit-check-not=gather
; RUN: sed 's/STRIDE/1000/' %s | forsyde-llvm-opt -S -passes=forsyde-widen-items \
; RUN:   | FileCheck %s --check-prefix=ROWS --implicit-check-not=gather

target triple = "x86_64-unknown-linux-gnu"

; One sum takes eight vectors of AVX2, and two masked ones take the tail.
; DENSE: load <64 x float>
; DENSE: fadd <64 x float>
; DENSE: @llvm.masked.load.v16f32
; DENSE: fadd <16 x float>

; Where each item has a row of its own, four steps share their loads.
; ROWS-COUNT-16: load <4 x float>
; ROWS-COUNT-4: fadd <16 x float>
define void @sum(ptr noalias readonly %in, ptr noalias %out, i64 %count) "forsyde-buffers"="2" "target-features"="+avx2" {
entry:
  br label %item
item:
  %i = phi i64 [ 0, %entry ], [ %i.next, %result ]
  %row = getelementptr [STRIDE x float], ptr %in, i64 %i
  br label %step
step:
  %k = phi i64 [ 0, %item ], [ %k.next, %step ]
  %old = phi float [ 0.0, %item ], [ %sum, %step ]
  %from = getelementptr float, ptr %row, i64 %k
  %x = load float, ptr %from
  %sum = fadd float %old, %x
  %k.next = add nuw nsw i64 %k, 1
  %is.last = icmp eq i64 %k.next, 1000
  br i1 %is.last, label %result, label %step
result:
  %to = getelementptr float, ptr %out, i64 %i
  store float %sum, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %count
  br i1 %done, label %exit, label %item, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}

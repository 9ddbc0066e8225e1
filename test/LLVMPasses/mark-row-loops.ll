; RUN: forsyde-llvm-opt -S -passes='loop(forsyde-mark-row-loops)' %s \
; RUN:   | FileCheck %s

; Sixteen doubles fill a cache line.
; CHECK-LABEL: @aligned
; CHECK: br i1 %again, {{.*}} !llvm.loop
define void @aligned(ptr %row) {
entry:
  call void @llvm.assume(i1 true) ["align"(ptr %row, i64 16)]
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %at = getelementptr double, ptr %row, i64 %i
  store double 1.0, ptr %at
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, 1000
  br i1 %again, label %trip, label %done
done:
  ret void
}

; CHECK-LABEL: @unknown
; CHECK-NOT: !llvm.loop
; CHECK: !{!"llvm.loop.unroll.count", i32 16}
define void @unknown(ptr %row) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %at = getelementptr double, ptr %row, i64 %i
  store double 1.0, ptr %at
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, 1000
  br i1 %again, label %trip, label %done
done:
  ret void
}

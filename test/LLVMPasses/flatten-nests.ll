; RUN: sed 's/LENGTH/4/' %s \
; RUN:   | forsyde-llvm-opt -S -passes=forsyde-flatten-nests,sroa | FileCheck %s
; RUN: sed 's/LENGTH/128/' %s \
; RUN:   | forsyde-llvm-opt -S -passes=forsyde-flatten-nests,sroa \
; RUN:   | FileCheck %s --check-prefix=LONG

; Sorting four numbers by insertion takes at most 1 + 2 + 3 comparisons.
; CHECK-LABEL: @sort(
; CHECK-NOT: alloca
; CHECK-COUNT-6: icmp sgt
; CHECK-NOT: {{icmp|br i1}}
; CHECK: ret i32

; LONG: alloca
; LONG-NOT: select
; LONG: {{^}}inner:
define i32 @sort(ptr dereferenceable(512) %in) {
entry:
  %a = alloca [LENGTH x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %in, i64 16, i1 false)
  br label %outer
outer:
  %i = phi i64 [ 1, %entry ], [ %i.next, %place ]
  %at.i = getelementptr i32, ptr %a, i64 %i
  %v = load i32, ptr %at.i
  br label %inner
inner:
  %j = phi i64 [ %i, %outer ], [ %j.next, %shift ]
  %j.next = add i64 %j, -1
  %before = getelementptr i32, ptr %a, i64 %j.next
  %w = load i32, ptr %before
  %is.larger = icmp sgt i32 %w, %v
  br i1 %is.larger, label %shift, label %place
shift:
  %at.j = getelementptr i32, ptr %a, i64 %j
  store i32 %w, ptr %at.j
  %is.first = icmp eq i64 %j.next, 0
  br i1 %is.first, label %place, label %inner
place:
  %hole = phi i64 [ %j, %inner ], [ 0, %shift ]
  %at.hole = getelementptr i32, ptr %a, i64 %hole
  store i32 %v, ptr %at.hole
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, LENGTH
  br i1 %done, label %exit, label %outer
exit:
  %least = load i32, ptr %a
  ret i32 %least
}

; RUN: forsyde-llvm-opt -S -passes=forsyde-fold-tables %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

@table = internal externally_initialized constant [3 x i32] [i32 1, i32 20, i32 300], !forsyde.table !{}
@plain = internal constant [3 x i32] [i32 1, i32 20, i32 300]

; CHECK-LABEL: @sum_of_table(
; CHECK-NEXT: entry:
; CHECK-NEXT: ret i32 321
define i32 @sum_of_table() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %added, %loop ]
  %address = getelementptr i32, ptr @table, i64 %i
  %x = load i32, ptr %address
  %added = add i32 %sum, %x
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %added
}

; CHECK-LABEL: @sum_of_plain(
; CHECK: load i32
; CHECK: br i1 %done
define i32 @sum_of_plain() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %added, %loop ]
  %address = getelementptr i32, ptr @plain, i64 %i
  %x = load i32, ptr %address
  %added = add i32 %sum, %x
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %added
}

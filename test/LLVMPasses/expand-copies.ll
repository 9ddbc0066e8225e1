; RUN: forsyde-llvm-opt -S -passes=forsyde-expand-moves %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,MOVES
; RUN: forsyde-llvm-opt -S -passes=forsyde-expand-copies %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,COPIES

; All the loads come first, since the two ranges overlap.
; CHECK-LABEL: @shift
; MOVES-COUNT-3: load i16
; MOVES-COUNT-3: store i16
; COPIES: @llvm.memmove
define void @shift(ptr %line) {
  %second = getelementptr i16, ptr %line, i64 1
  call void @llvm.memmove(ptr align 2 %second, ptr align 4 %line, i64 6, i1 false)
  ret void
}

; CHECK-LABEL: @state
; MOVES: @llvm.memcpy
; COPIES-COUNT-33: load i32
; COPIES-COUNT-33: store i32
define void @state(ptr %to, ptr %from) {
  call void @llvm.memcpy(ptr align 8 %to, ptr align 4 %from, i64 132, i1 false)
  ret void
}

; CHECK-LABEL: @frame
; COPIES: phi i64
; COPIES: store i32 117901063
; COPIES: icmp eq i64 %{{.*}}, 1000
define void @frame(ptr %to) {
  call void @llvm.memset(ptr align 4 %to, i8 7, i64 4000, i1 false)
  ret void
}

; CHECK-LABEL: @short
; CHECK-NEXT: @llvm.memcpy
define void @short(ptr %to, ptr %from) {
  call void @llvm.memcpy(ptr align 4 %to, ptr align 4 %from, i64 124, i1 false)
  ret void
}

; RUN: forsyde-llvm-opt -S -passes=forsyde-place-tables %s | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; All threads read the same element.
; CHECK: @uniform = internal addrspace(4) constant
@uniform = internal constant [2 x i32] [i32 1, i32 2], !forsyde.table !{}

; Each thread reads an element of its own.
; CHECK: @divergent = internal constant
@divergent = internal constant [2 x i32] [i32 3, i32 4], !forsyde.table !{}

; This is more than the 64 KiB of constant memory.
; CHECK: @large = internal constant
@large = internal constant [16385 x i32] zeroinitializer, !forsyde.table !{}

define ptx_kernel void @kernel(i32 %i, ptr %y) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = getelementptr i32, ptr @uniform, i32 %i
  %q = getelementptr i32, ptr @divergent, i32 %thread
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %c = load i32, ptr @large
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  store i32 %abc, ptr %y
  ret void
}

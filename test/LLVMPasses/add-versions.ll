; RUN: forsyde-llvm-opt -S -passes=forsyde-add-versions %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: define void @entry(
; CHECK: load i32, {{.*}}@__cpu_model
; CHECK: call void @kernel.avx512(ptr %x)
; CHECK: call void @kernel.avx2(ptr %x)
; CHECK: call void @kernel(ptr %x)
define void @entry(ptr %x) {
  call void @kernel(ptr %x)
  ret void
}

define internal void @kernel(ptr %x) {
  store float 1.0, ptr %x
  ret void
}

; A copy with AVX would pass this vector in other registers than its callee
; expects.
; CHECK-LABEL: define void @entry_of_vectors(
; CHECK-NEXT: call void @passes_vector()
; CHECK-NEXT: ret void
define void @entry_of_vectors() {
  call void @passes_vector()
  ret void
}

define internal void @passes_vector() {
  call void @take(<8 x float> zeroinitializer)
  ret void
}

declare void @take(<8 x float>)

; CHECK: define internal void @kernel.avx512(ptr %x) #[[AVX512:[0-9]+]]
; CHECK: define internal void @kernel.avx2(ptr %x) #[[AVX2:[0-9]+]]
; CHECK: #[[AVX512]] = { "target-features"="{{.*}}+avx512f
; CHECK: #[[AVX2]] = { "target-features"="+avx2,+bmi,+bmi2,+fma,+popcnt"

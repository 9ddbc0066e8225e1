; RUN: forsyde-llvm-opt -S -passes=forsyde-force-inline %s | FileCheck %s

; CHECK: define internal void @user() #[[ALWAYS:[0-9]+]] {
define internal void @user() {
  ret void
}

; CHECK: define internal void @refuses() #[[NEVER:[0-9]+]] {
define internal void @refuses() noinline {
  ret void
}

; CHECK: define void @entry() {
define void @entry() {
  call void @user()
  call void @refuses()
  ret void
}

; CHECK: #[[ALWAYS]] = { alwaysinline }
; CHECK: #[[NEVER]] = { noinline }

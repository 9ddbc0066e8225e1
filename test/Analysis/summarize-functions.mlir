// RUN: forsyde-opt %s --forsyde-summarize-functions --split-input-file --verify-diagnostics \
// RUN:   | forsyde-opt --split-input-file | FileCheck %s
// RUN: forsyde-opt %s --forsyde-summarize-functions="unknown-trips=5 unknown-call-work=7" \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=OPTIONS

// CHECK: llvm.func @declared(!llvm.ptr) attributes {plan.summary = #plan.summary<work = 24, code = 24, open = false, reads = [-1]>}
// OPTIONS: @declared{{.*}}<work = 7, code = 7,
llvm.func @declared(!llvm.ptr)

// No process calls this one.
// CHECK: llvm.func @poll() -> i1{{$}}
llvm.func @poll() -> i1

// The function itself stays as it is, with its unused variable.
// CHECK: llvm.func internal @wait{{.*}}<work = 768, code = 24, open = true, reads = [0]>
// CHECK: llvm.alloca
// OPTIONS: @wait{{.*}}<work = 35, code = 7,
llvm.func internal @wait(%unused: !llvm.ptr) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %variable = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  llvm.br ^again
^again:
  %busy = llvm.call @poll() : () -> i1
  llvm.cond_br %busy, ^again, ^done
^done:
  llvm.return
}

// Nothing has simplified this function before.
// CHECK: llvm.func @least{{.*}}<work = 1, code = 1, open = false, reads = [4, 4, 0], update = umin, total = true>
llvm.func @least(%pa: !llvm.ptr, %pb: !llvm.ptr, %result: !llvm.ptr) {
  %a = llvm.load %pa : !llvm.ptr -> i32
  %b = llvm.load %pb : !llvm.ptr -> i32
  %less = llvm.icmp "ult" %a, %b : i32
  %least = llvm.select %less, %a, %b : i1, i32
  llvm.store %least, %result : i32, !llvm.ptr
  llvm.return
}

forsyde.network @top(%x: !forsyde.signal<i32>) {
  forsyde.mapSY "m" (%x) : (!forsyde.signal<i32>) -> () {
  ^bb0(%a: i32):
    forsyde.call @declared(%a) : (i32) -> ()
    forsyde.call @wait(%a) : (i32) -> ()
    %least = forsyde.call @least(%a, %a) : (i32, i32) -> i32
    forsyde.yield
  }
  forsyde.output
}

// -----

// The copy has all that C++ refers to, even a function that is only invoked.
// CHECK: llvm.func @guarded{{.*}}<work = 1, code = 1, open = false, reads = [4], total = true>
llvm.comdat @groups {
  llvm.comdat_selector @twice any
}
llvm.mlir.global linkonce_odr @table(dense<3> : tensor<100xi32>) comdat(@groups::@twice)
    : !llvm.array<100 x i32>
llvm.func @personality(...) -> i32
llvm.func linkonce_odr @twice(%p: !llvm.ptr) comdat(@groups::@twice) {
  %table = llvm.mlir.addressof @table : !llvm.ptr
  %x = llvm.load %p : !llvm.ptr -> i32
  %y = llvm.add %x, %x : i32
  llvm.store %y, %table : i32, !llvm.ptr
  llvm.return
}
llvm.func @guarded(%p: !llvm.ptr) attributes {personality = @personality} {
  llvm.invoke @twice(%p) to ^done unwind ^failed : (!llvm.ptr) -> ()
^failed:
  %error = llvm.landingpad cleanup : !llvm.struct<(ptr, i32)>
  llvm.resume %error : !llvm.struct<(ptr, i32)>
^done:
  llvm.return
}

forsyde.network @top(%x: !forsyde.signal<i32>) {
  forsyde.mapSY "m" (%x) : (!forsyde.signal<i32>) -> () {
  ^bb0(%a: i32):
    forsyde.call @guarded(%a) : (i32) -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

// Code that LLVM refuses counts as unknown. Lowering it reports the error.
// CHECK: llvm.func @invalid{{.*}}<work = 24, code = 24, open = false, reads = []>
llvm.func @invalid() {
  llvm.call_intrinsic "llvm.no.such.thing"() : () -> ()
  llvm.return
}

forsyde.network @top() {
  forsyde.mapSY "m" () : () -> () {
    forsyde.call @invalid() : () -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

func.func @unwrapped() {
  return
}

forsyde.network @top() {
  forsyde.mapSY "m" () : () -> () {
    // expected-error @below {{needs a function that takes pointers; run forsyde-wrap-functions first}}
    forsyde.call @unwrapped() : () -> ()
    forsyde.yield
  }
  forsyde.output
}

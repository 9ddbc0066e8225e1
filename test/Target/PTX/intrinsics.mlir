// The back end compiles by itself what the table of device functions says that
// it does, variable-length arrays and copies included.
// RUN: env CUDA_HOME=%t.missing forsyde-translate --forsyde-to-ptx %s -o %t.ptx
// RUN: FileCheck %s --input-file=%t.ptx --implicit-check-not="{{.extern|call}}"
// RUN: %if ptxas %{ %ptxas -arch=sm_75 %t.ptx -o %t.cubin %}

// CHECK: .visible .entry
// CHECK: alloca.u64
llvm.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  %i = llvm.load volatile %in : !llvm.ptr -> i32
  %j = llvm.load volatile %in : !llvm.ptr -> i32
  %wide = llvm.load volatile %in : !llvm.ptr -> i128
  %wider = llvm.load volatile %in : !llvm.ptr -> i128
  %x = llvm.load volatile %in : !llvm.ptr -> f64
  %y = llvm.load volatile %in : !llvm.ptr -> f64

  %r1 = llvm.intr.bitreverse(%i) : (i32) -> i32
  llvm.store volatile %r1, %out : i32, !llvm.ptr
  %r2 = llvm.intr.bswap(%i) : (i32) -> i32
  llvm.store volatile %r2, %out : i32, !llvm.ptr
  %r3 = llvm.intr.ctpop(%i) : (i32) -> i32
  llvm.store volatile %r3, %out : i32, !llvm.ptr
  %r4 = llvm.intr.smax(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r4, %out : i32, !llvm.ptr
  %r5 = llvm.intr.umin(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r5, %out : i32, !llvm.ptr
  %r6 = llvm.intr.sadd.sat(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r6, %out : i32, !llvm.ptr
  %r7 = llvm.intr.usub.sat(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r7, %out : i32, !llvm.ptr
  %r8 = llvm.intr.sshl.sat(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r8, %out : i32, !llvm.ptr
  %r9 = llvm.intr.ushl.sat(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r9, %out : i32, !llvm.ptr
  %r10 = llvm.intr.scmp(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r10, %out : i32, !llvm.ptr
  %r11 = llvm.intr.ucmp(%i, %j) : (i32, i32) -> i32
  llvm.store volatile %r11, %out : i32, !llvm.ptr
  %r12 = llvm.intr.fshl(%i, %j, %i) : (i32, i32, i32) -> i32
  llvm.store volatile %r12, %out : i32, !llvm.ptr
  %r13 = llvm.intr.fshr(%i, %j, %i) : (i32, i32, i32) -> i32
  llvm.store volatile %r13, %out : i32, !llvm.ptr
  %r14 = "llvm.intr.smul.with.overflow"(%i, %j) : (i32, i32) -> !llvm.struct<(i32, i1)>
  llvm.store volatile %r14, %out : !llvm.struct<(i32, i1)>, !llvm.ptr
  %r15 = llvm.udiv %wide, %wider : i128
  llvm.store volatile %r15, %out : i128, !llvm.ptr
  %r16 = llvm.intr.maximum(%x, %y) : (f64, f64) -> f64
  llvm.store volatile %r16, %out : f64, !llvm.ptr
  %r17 = llvm.intr.minimum(%x, %y) : (f64, f64) -> f64
  llvm.store volatile %r17, %out : f64, !llvm.ptr
  %r18 = llvm.intr.maxnum(%x, %y) : (f64, f64) -> f64
  llvm.store volatile %r18, %out : f64, !llvm.ptr
  %r19 = llvm.intr.copysign(%x, %y) : (f64, f64) -> f64
  llvm.store volatile %r19, %out : f64, !llvm.ptr
  %r20 = llvm.intr.round(%x) : (f64) -> f64
  llvm.store volatile %r20, %out : f64, !llvm.ptr
  %r21 = llvm.intr.roundeven(%x) : (f64) -> f64
  llvm.store volatile %r21, %out : f64, !llvm.ptr
  %r22 = llvm.intr.rint(%x) : (f64) -> f64
  llvm.store volatile %r22, %out : f64, !llvm.ptr
  %r23 = llvm.intr.nearbyint(%x) : (f64) -> f64
  llvm.store volatile %r23, %out : f64, !llvm.ptr
  %r24 = "llvm.intr.is.fpclass"(%x) <{bit = 144 : i32}> : (f64) -> i1
  llvm.store volatile %r24, %out : i1, !llvm.ptr
  %r25 = llvm.call_intrinsic "llvm.fptosi.sat"(%x) : (f64) -> i32
  llvm.store volatile %r25, %out : i32, !llvm.ptr

  %stack = llvm.intr.stacksave : !llvm.ptr
  %array = llvm.alloca %i x i8 : (i32) -> !llvm.ptr
  "llvm.intr.memcpy"(%array, %in, %j) <{isVolatile = true}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
  "llvm.intr.memmove"(%out, %array, %j) <{isVolatile = true}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
  llvm.intr.stackrestore %stack : !llvm.ptr
  llvm.return
}

plan.buffer @x input : !forsyde.signal<f32> {port = #forsyde.port<"x">}
plan.buffer @y output : !forsyde.signal<f32> {port = #forsyde.port<"y">}
plan.kernel @k device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %in = plan.view %x[%tick] : <f32> -> <f32>
    %out = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @f(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "intrinsics" on gpu {
  plan.launch @k
}

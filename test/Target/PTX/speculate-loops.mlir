// RUN: forsyde-translate %s --split-input-file --forsyde-to-ptx | FileCheck %s

// Eight single steps, then two strides of eight, then the loop as it was.
// CHECK-LABEL: .entry forsyde_1m_kernel_tight(
// CHECK-COUNT-25: mul.rn.f32
// CHECK-NOT: mul.rn.f32
// CHECK: ret;
llvm.func @body(%in: !llvm.ptr, %out: !llvm.ptr) {
  %limit = llvm.mlir.constant(4.0 : f32) : f32
  %start = llvm.load %in : !llvm.ptr -> f32
  llvm.br ^loop(%start : f32)
^loop(%x: f32):
  %next = llvm.fmul %x, %x : f32
  %more = llvm.fcmp "olt" %next, %limit : f32
  llvm.cond_br %more, ^loop(%next : f32), ^exit
^exit:
  llvm.store %next, %out : f32, !llvm.ptr
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<f32>
plan.buffer @y scratch : !forsyde.signal<f32>
plan.kernel @tight device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %in = plan.view %x[%tick] : <f32> -> <f32>
    %out = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @body(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
}

// -----

// A step that is discarded must not read memory: the index may be wild.
// CHECK-LABEL: .entry forsyde_1m_kernel_reads(
// CHECK: cvt.rzi.s32.f32
// CHECK-NOT: cvt.rzi.s32.f32
// CHECK: ret;
llvm.func @body(%in: !llvm.ptr, %out: !llvm.ptr) {
  %limit = llvm.mlir.constant(4.0 : f32) : f32
  %start = llvm.load %in : !llvm.ptr -> f32
  llvm.br ^loop(%start : f32)
^loop(%x: f32):
  %index = llvm.fptosi %x : f32 to i32
  %address = llvm.getelementptr %in[%index] : (!llvm.ptr, i32) -> !llvm.ptr, f32
  %next = llvm.load %address : !llvm.ptr -> f32
  %more = llvm.fcmp "olt" %next, %limit : f32
  llvm.cond_br %more, ^loop(%next : f32), ^exit
^exit:
  llvm.store %next, %out : f32, !llvm.ptr
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<f32>
plan.buffer @y scratch : !forsyde.signal<f32>
plan.kernel @reads device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %in = plan.view %x[%tick] : <f32> -> <f32>
    %out = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @body(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
}

// -----

// A division costs more than the branch that would be saved.
// CHECK-LABEL: .entry forsyde_1m_kernel_divides(
// CHECK: div.rn.f32
// CHECK-NOT: div.rn.f32
// CHECK: ret;
llvm.func @body(%in: !llvm.ptr, %out: !llvm.ptr) {
  %limit = llvm.mlir.constant(4.0 : f32) : f32
  %start = llvm.load %in : !llvm.ptr -> f32
  llvm.br ^loop(%start : f32)
^loop(%x: f32):
  %next = llvm.fdiv %x, %start : f32
  %more = llvm.fcmp "olt" %next, %limit : f32
  llvm.cond_br %more, ^loop(%next : f32), ^exit
^exit:
  llvm.store %next, %out : f32, !llvm.ptr
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<f32>
plan.buffer @y scratch : !forsyde.signal<f32>
plan.kernel @divides device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %in = plan.view %x[%tick] : <f32> -> <f32>
    %out = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @body(%in) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
}

// RUN: forsyde-opt %s --split-input-file --convert-plan-to-gpu \
// RUN:   | FileCheck %s --implicit-check-not=plan.

// With one item a thread, there is nothing to check but the range. Only the
// runtime's own buffers are known to be aligned.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x input : !forsyde.signal<64xf32> {port = #forsyde.port<"x">}
plan.buffer @round counter : !forsyde.signal<i32>
plan.buffer @y scratch : !forsyde.signal<64xf32>

// CHECK-LABEL: gpu.func @forsyde_1m_kernel_single(
// CHECK-SAME: !llvm.ptr {llvm.noalias, llvm.readonly}, %{{.*}}: !llvm.ptr {llvm.align = 16 : i64, llvm.noalias}
// CHECK-SAME: kernel attributes {nvvm.maxntid = array<i32: 128>}
// CHECK-NOT: {{ptrtoint|vector|grid_dim}}
// CHECK: scf.if
// CHECK: llvm.call @f
// CHECK-NOT: llvm.call
// CHECK: gpu.return
plan.kernel @single device parallel reads [@x] writes [@y]
    attributes {max_workgroup = 128} {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// A kernel that reads a loop's counter goes backwards in odd rounds.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_counted(
// CHECK: %[[ROUND:.*]] = llvm.load
// CHECK-DAG: %[[ODD:.*]] = arith.trunci %[[ROUND]] : i32 to i1
// CHECK-DAG: gpu.grid_dim
// CHECK: arith.select %[[ODD]]
plan.kernel @counted device parallel reads [@round] writes [] {
^bb0(%ticks: index, %round: !plan.ref<i32>):
  plan.forall ?x4096 {
  ^bb0(%tick: index, %i: index):
  }
}
plan.program "m" on gpu {
  plan.launch @single
  plan.launch @counted
}

// -----

// A group moves its pieces in vectors if the buffers are aligned. The floats -1
// to 4 are one float, one vector and one float. What no group takes goes to
// `general`.

llvm.func @edge(!llvm.ptr, !llvm.ptr)
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<1000xf32>
plan.buffer @y scratch : !forsyde.signal<1000xf32>
plan.buffer @image scratch : !forsyde.signal<20100xf32>

// CHECK-LABEL: gpu.func @forsyde_1m_kernel_window(
// CHECK-COUNT-2: llvm.ptrtoint
// CHECK: scf.if
// CHECK: llvm.load %{{.*}} {alignment = 4 : i64} : !llvm.ptr -> i32
// CHECK: llvm.load %{{.*}} {alignment = 16 : i64} : !llvm.ptr -> vector<4xi32>
// CHECK: llvm.load %{{.*}} {alignment = 4 : i64} : !llvm.ptr -> i32
// CHECK-NOT: llvm.load
// CHECK: llvm.call @f
// CHECK-NOT: shfl
// CHECK: llvm.store %{{.*}} {alignment = 16 : i64} : vector<4xi32>
// CHECK: llvm.call @edge
plan.kernel @window device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<1000xf32>, %y: !plan.ref<1000xf32>):
  plan.forall ?x1000 group [1, 4]
      attributes {before = array<i64: 0, 1>, after = array<i64: 0, 1>, slack = 4} {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [1000] : <1000xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <f32>
    plan.call @edge(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  } main {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i - 1] of [1000] : <1000xf32> -> <6xf32>
    %to = plan.view %y[%tick, %i] of [1000] filled : <1000xf32> -> <4xf32>
    %in = plan.local {width = 16, phase = 12} : <6xf32>
    %out = plan.local {width = 16} : <4xf32>
    plan.copy wide %from to %in : <6xf32>
    plan.call @f(%in) -> (%out) : (!plan.ref<6xf32>) -> !plan.ref<4xf32>
    plan.copy wide %out to %to : <4xf32>
  }
}

// The second row of a group starts one float into a vector, so its last float
// goes to the next thread.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_rows(
// CHECK-SAME: nvvm.minctasm
// CHECK: "llvm.nvvm.vote.ballot.sync"
// CHECK: "llvm.nvvm.shfl.sync.up.i32"
// CHECK-NOT: shfl
// CHECK: llvm.store {{.*}} : vector<4xi32>
// CHECK-NOT: shfl
// CHECK: gpu.return
plan.kernel @rows device parallel reads [] writes [@image] {
^bb0(%ticks: index, %image: !plan.ref<20100xf32>):
  plan.forall ?x100x201 group [1, 2, 4] {
  ^bb0(%tick: index, %i: index, %j: index):
  } main {
  ^bb0(%tick: index, %i: index, %j: index):
    %to = plan.view %image[%tick, %i + 1, %j] of [100, 201] filled
        : <20100xf32> -> <4xf32>
    %out = plan.local {width = 16, phase = 4} : <4xf32>
    plan.zero %out : <4xf32>
    plan.copy wide %out to %to : <4xf32>
  }
}
plan.program "m" on gpu {
  plan.launch @window
  plan.launch @rows
}

// -----

// A thread keeps its lane's state to itself. It takes whole groups of ticks, and
// then the rest.

llvm.func @eight(!llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @state state : !forsyde.signal<4096xf32>
    {initial = dense<0.0> : tensor<4096xf32>}
plan.buffer @next next of @state : !forsyde.signal<4096xf32>
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<4096xf32>

// CHECK-LABEL: gpu.func @forsyde_1m_kernel_bank(
// CHECK-SAME: nvvm.maxntid = array<i32: 128>, nvvm.minctasm = 1
// CHECK: arith.select {{.*}} : !llvm.ptr
// CHECK: llvm.store %{{.*}}, %[[CARRY:[0-9]*]] {
// CHECK: scf.for {{.*}} step %c8
// CHECK: gpu.barrier
// CHECK: llvm.call @eight(%[[CARRY]])
// CHECK: scf.for {{.*}} step %c1
// CHECK: llvm.call @g(%{{.*}}, %[[CARRY]], %{{.*}})
// CHECK: }
// CHECK: llvm.load %[[CARRY]]
plan.kernel @bank device lanes reads [@x, @state] writes [@y, @next]
    attributes {in_step, workgroup = 128} {
^bb0(%ticks: index, %x: !plan.ref<4096xf32>, %state: !plan.ref<4096xf32>,
    %y: !plan.ref<4096xf32>, %next: !plan.ref<4096xf32>):
  plan.forall ?x4096 group [8, 1] {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [4096] : <4096xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [4096] filled : <4096xf32> -> <f32>
    %carry = plan.carry %state to %next[%i] : <4096xf32> -> <f32>
    plan.call @g(%from, %carry) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
    plan.copy %to to %carry : <f32>
  } main {
  ^bb0(%tick: index, %i: index):
    %carry = plan.carry %state to %next[%i] : <4096xf32> -> <f32>
    plan.call @eight() -> (%carry) : () -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @bank
}

// -----

// A workgroup deals each loop of its tile out, and waits after all but the last.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<400xf32>
plan.buffer @y scratch : !forsyde.signal<400xf32>

// CHECK: llvm.mlir.global internal @{{.*}}addr_space = 3{{.*}}array<400 x i8>
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_tile(
// CHECK-SAME: nvvm.maxntid = array<i32: 64>
// Every thread has a first item, and 36 have a second.
// CHECK: llvm.call @f
// CHECK: arith.cmpi slt, %thread_id_x, %c36
// CHECK: llvm.call @f
// CHECK: gpu.barrier
// CHECK: scf.for %{{.*}} = %thread_id_x to %c100 step %c64
// CHECK-NOT: gpu.barrier
// CHECK: gpu.return
plan.kernel @tile device parallel reads [@x] writes [@y]
    attributes {workgroup = 64} {
^bb0(%ticks: index, %x: !plan.ref<400xf32>, %y: !plan.ref<400xf32>):
  %tile = plan.shared : <100xf32>
  plan.forall ?x4 {
  ^bb0(%t: index, %n: index):
    plan.forall 100 unroll {
    ^bb0(%i: index):
      %from = plan.view %x[%t, %n, %i] of [4, 100] : <400xf32> -> <f32>
      %to = plan.view %tile[%i] filled : <100xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
    plan.forall 100 {
    ^bb0(%i: index):
      %from = plan.view %tile[99 - %i] : <100xf32> -> <f32>
      %to = plan.view %y[%t, %n, %i] of [4, 100] filled : <400xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
  }
}

// With ticks in order, the next tick refills the tile once all have read it.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_ordered(
// CHECK: scf.for
// CHECK-COUNT-2: gpu.barrier
// CHECK: gpu.return
plan.kernel @ordered device lanes reads [@x] writes [@y]
    attributes {workgroup = 64} {
^bb0(%ticks: index, %x: !plan.ref<400xf32>, %y: !plan.ref<400xf32>):
  %tile = plan.shared : <100xf32>
  plan.forall ?x4 {
  ^bb0(%t: index, %n: index):
    plan.forall 100 unroll {
    ^bb0(%i: index):
      %from = plan.view %x[%t, %n, %i] of [4, 100] : <400xf32> -> <f32>
      %to = plan.view %tile[%i] filled : <100xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
    plan.forall 100 {
    ^bb0(%i: index):
      %from = plan.view %tile[99 - %i] : <100xf32> -> <f32>
      %to = plan.view %y[%t, %n, %i] of [4, 100] filled : <400xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
  }
}
plan.program "m" on gpu {
  plan.launch @tile
  plan.launch @ordered
}

// -----

// Only what a device kernel reaches is kept, and it becomes internal.

// CHECK-LABEL: gpu.module @kernels
// CHECK: gpu.func @forsyde_1m_kernel_on_device(
// CHECK: gpu.return
// CHECK-NEXT: }
// CHECK-NEXT: llvm.func internal @lookup(
// CHECK: llvm.mlir.global internal constant @tables()
// CHECK: llvm.func @erff(f32) -> f32
// CHECK: llvm.mlir.global internal constant @kernels(
// CHECK-NOT: {{on_host|print}}
llvm.func @print(!llvm.ptr, !llvm.ptr)
llvm.func @erff(f32) -> f32
llvm.mlir.global external constant @kernels(1.0 : f32) : f32
llvm.mlir.global external constant @tables() : !llvm.ptr {
  %table = llvm.mlir.addressof @kernels : !llvm.ptr
  llvm.return %table : !llvm.ptr
}
llvm.func hidden @lookup(%in: !llvm.ptr, %out: !llvm.ptr) {
  %tables = llvm.mlir.addressof @tables : !llvm.ptr
  %table = llvm.load %tables : !llvm.ptr -> !llvm.ptr
  %entry = llvm.load %table : !llvm.ptr -> f32
  %value = llvm.call @erff(%entry) : (f32) -> f32
  llvm.store %value, %out : f32, !llvm.ptr
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<f32>
plan.buffer @y scratch : !forsyde.signal<f32>
plan.kernel @on_device device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %y: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %from = plan.view %x[%tick] : <f32> -> <f32>
    %to = plan.view %y[%tick] filled : <f32> -> <f32>
    plan.call @lookup(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.kernel @on_host serial reads [@y] writes [@x] {
^bb0(%ticks: index, %y: !plan.ref<f32>, %x: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %from = plan.view %y[%tick] : <f32> -> <f32>
    %to = plan.view %x[%tick] filled : <f32> -> <f32>
    plan.call @print(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @on_device
  plan.launch @on_host
}

// -----

// An embedded constant replaces its argument.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x constant : !forsyde.signal<4xi8>
    {initial = dense<7> : tensor<4xi8>}
plan.buffer @y scratch : !forsyde.signal<64xf32>

// CHECK: llvm.mlir.global internal constant @__forsyde_constant_x("\07\07\07\07") {addr_space = 4
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_embedded(
// CHECK-SAME: nvvm.maxntid = array<i32: 1024>
// CHECK: %[[X:.*]] = llvm.addrspacecast %{{.*}} : !llvm.ptr<4> to !llvm.ptr
// CHECK: llvm.call @f(%[[X]],
plan.kernel @embedded device parallel reads [@x] writes [@y]
    attributes {embedded = [@x], workgroup = 1024} {
^bb0(%ticks: index, %x: !plan.ref<4xi8>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%x) -> (%to) : (!plan.ref<4xi8>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @embedded
}

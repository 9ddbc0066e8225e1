// RUN: forsyde-opt %s --split-input-file --convert-plan-to-cpu --cse \
// RUN:   | FileCheck %s --implicit-check-not=plan.
// RUN: forsyde-opt %s --split-input-file --convert-plan-to-cpu=for-source \
// RUN:   | not grep prefetch

// The loops take `noalias` buffers, which the entry point unpacks. A kernel of
// the device is left out.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<192xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>

// CHECK-LABEL: llvm.func internal @forsyde_1m_kernel_map.loops(
// CHECK-SAME: %[[X:[^:]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}, %[[Y:[^:]*]]: !llvm.ptr {llvm.noalias},
// CHECK-SAME: no_inline
// CHECK: scf.for
// CHECK: %[[IN:.*]] = llvm.getelementptr inbounds %[[X]][
// CHECK: %[[OUT:.*]] = llvm.getelementptr inbounds %[[Y]][
// CHECK: llvm.call @f(%[[IN]], %[[OUT]])
// CHECK-NEXT: } {loop_annotation
// CHECK: llvm.func hidden @forsyde_1m_kernel_map(%{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64)
// CHECK-COUNT-2: llvm.load {{.*}} -> !llvm.ptr
// CHECK: llvm.call @forsyde_1m_kernel_map.loops(
// CHECK-NOT: elsewhere
plan.kernel @map parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<192xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i, 0] of [64, 3] : <192xf32> -> <3xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<3xf32>) -> !plan.ref<f32>
  }
}
plan.kernel @elsewhere device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<192xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i, 0] of [64, 3] : <192xf32> -> <3xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<3xf32>) -> !plan.ref<f32>
  }
}

// Items that must keep their order are not marked as independent.
// CHECK-LABEL: @forsyde_1m_kernel_log.loops(
// CHECK-NOT: loop_annotation
// CHECK: llvm.return
plan.kernel @log serial reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<192xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i, 0] of [64, 3] : <192xf32> -> <3xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<3xf32>) -> !plan.ref<f32>
  }
}
plan.program "m" on gpu {
  plan.launch @map
  plan.launch @elsewhere
  plan.launch @log
}

// -----

// A row's interior is one loop without a branch. Its two ends share their code.

llvm.func @edge(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<800xf32>
plan.buffer @y scratch : !forsyde.signal<800xf32>
plan.buffer @at scratch : !forsyde.signal<800xi32>

// CHECK-LABEL: @forsyde_1m_kernel_window.loops(
// CHECK: scf.while
// CHECK: scf.for %{{.*}} = %c0 to %c2
// CHECK: scf.for
// CHECK: llvm.call @edge
// CHECK: scf.if
// CHECK-NEXT: scf.for
// CHECK-NOT: scf.if
// CHECK: llvm.call @g
// CHECK-NOT: llvm.call @edge
plan.kernel @window parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<800xf32>, %y: !plan.ref<800xf32>):
  plan.forall ?x8x100 attributes {before = array<i64: 0, 1, 1>} {
  ^bb0(%tick: index, %i: index, %j: index):
    %from = plan.view %x[%tick, %i, %j] of [8, 100] : <800xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [8, 100] filled : <800xf32> -> <f32>
    plan.call @edge(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  } main {
  ^bb0(%tick: index, %i: index, %j: index):
    %a = plan.view %x[%tick, %i - 1, %j] of [8, 100] : <800xf32> -> <f32>
    %b = plan.view %x[%tick, %i, %j - 1] of [8, 100] : <800xf32> -> <f32>
    %to = plan.view %y[%tick, %i, %j] of [8, 100] filled : <800xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// The row is found once, and the column is the loop's own counter.
// CHECK-LABEL: @forsyde_1m_kernel_coordinates.loops(
// CHECK: scf.for %[[COLUMN:.*]] =
// CHECK-NOT: {{arith.(rem|div)}}
// CHECK: %[[VALUE:.*]] = arith.index_cast %[[COLUMN]] : index to i32
// CHECK: llvm.store %[[VALUE]]
plan.kernel @coordinates parallel reads [] writes [@at] {
^bb0(%ticks: index, %at: !plan.ref<800xi32>):
  plan.forall ?x8x100 {
  ^bb0(%tick: index, %i: index, %j: index):
    %to = plan.view %at[%tick, %i, %j] of [8, 100] filled : <800xi32> -> <i32>
    plan.store %j to %to : <i32>
  }
}
plan.program "m" on cpu {
  plan.launch @window
  plan.launch @coordinates
}

// -----

// Some lanes at a time go through the ticks. Their state stays in `next`.

llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @state state : !forsyde.signal<4096xf32>
    {initial = dense<0.0> : tensor<4096xf32>}
plan.buffer @next next of @state : !forsyde.signal<4096xf32>
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<4096xf32>

// CHECK-LABEL: @forsyde_1m_kernel_bank.loops(
// CHECK-SAME: %[[NEXT:[^ ]*]]: !llvm.ptr {llvm.noalias}, %{{[^ ]*}}: i64
// CHECK-NOT: llvm.alloca
// CHECK: scf.for {{.*}} step %c1024
// CHECK-COUNT-3: scf.for
// CHECK: %[[CARRY:.*]] = llvm.getelementptr inbounds %[[NEXT]][
// CHECK: llvm.call @g(%{{.*}}, %[[CARRY]], %{{.*}})
plan.kernel @bank lanes reads [@x, @state] writes [@y, @next] {
^bb0(%ticks: index, %x: !plan.ref<4096xf32>, %state: !plan.ref<4096xf32>,
    %y: !plan.ref<4096xf32>, %next: !plan.ref<4096xf32>):
  plan.forall ?x4096 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [4096] : <4096xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [4096] filled : <4096xf32> -> <f32>
    %carry = plan.carry %state to %next[%i] : <4096xf32> -> <f32>
    plan.call @g(%from, %carry) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
    plan.copy %to to %carry : <f32>
  }
}
plan.program "m" on cpu {
  plan.launch @bank
}

// -----

// A single lane keeps its state in private memory.

llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @state state : !forsyde.signal<f32>
    {initial = dense<0.0> : tensor<1xf32>}
plan.buffer @next next of @state : !forsyde.signal<f32>
plan.buffer @x scratch : !forsyde.signal<f32>
plan.buffer @y scratch : !forsyde.signal<f32>

// CHECK-LABEL: @forsyde_1m_kernel_filter.loops(
// CHECK-SAME: %[[STATE:[^ ]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}, %{{[^ ]*}}: !llvm.ptr {llvm.noalias}, %[[NEXT:[^ ]*]]: !llvm.ptr
// CHECK: %[[CARRY:.*]] = llvm.alloca
// CHECK: arith.select %{{.*}}, %[[STATE]], %[[NEXT]]
// CHECK: scf.for
// CHECK: llvm.call @g(%{{.*}}, %[[CARRY]], %{{.*}})
// CHECK: }
// CHECK: %[[LAST:.*]] = llvm.load %[[CARRY]]
// CHECK: llvm.store %[[LAST]], %[[NEXT]]
plan.kernel @filter lanes reads [@x, @state] writes [@y, @next] {
^bb0(%ticks: index, %x: !plan.ref<f32>, %state: !plan.ref<f32>,
    %y: !plan.ref<f32>, %next: !plan.ref<f32>):
  plan.forall ? {
  ^bb0(%tick: index):
    %from = plan.view %x[%tick] : <f32> -> <f32>
    %to = plan.view %y[%tick] filled : <f32> -> <f32>
    %carry = plan.carry %state to %next[0] : <f32> -> <f32>
    plan.call @g(%from, %carry) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
    plan.copy %to to %carry : <f32>
  }
}
plan.program "m" on cpu {
  plan.launch @filter
}

// -----

// A large local lies in the caller's memory, once for all the items.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>

// CHECK-LABEL: @forsyde_1m_kernel_locals.loops(
// CHECK-SAME: %[[LARGE:[a-z0-9]*]]: !llvm.ptr {llvm.align = 4 : i64, llvm.dereferenceable = 16000000 : i64, llvm.noalias}
// CHECK: %[[SMALL:.*]] = llvm.alloca %{{.*}} x !llvm.array<256 x i8> {alignment = 4
// CHECK: scf.for
// CHECK: "llvm.intr.memset"(%[[LARGE]],
// CHECK: "llvm.intr.memcpy"(%[[SMALL]],
// CHECK: constant @forsyde_locals_forsyde_1m_kernel_locals(16000003 : i64)
plan.kernel @locals parallel reads [@x] writes [] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %small = plan.local : <64xf32>
    %large = plan.local : <4000000xf32>
    plan.zero %large : <4000000xf32>
    plan.copy %x to %small : <64xf32>
  }
}

// So does a tile, from the start of a cache line. Its box ends with the array.
// CHECK-LABEL: @forsyde_1m_kernel_tile.loops(
// CHECK-SAME: {llvm.align = 64 : i64, llvm.dereferenceable = 160 : i64, llvm.noalias}
// CHECK: %[[END:.*]] = arith.minsi %{{.*}}, %c64
// CHECK: scf.for %{{.*}} = %{{.*}} to %[[END]]
// CHECK: llvm.call @f
plan.kernel @tile parallel reads [@x] writes [] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>):
  %tile = plan.shared : <40xf32>
  plan.forall ?x2 {
  ^bb0(%t: index, %n: index):
    plan.forall ?x64 box [1, 40] within [%t, 40 * %n, %t + 1, 40 * %n + 40] {
    ^bb0(%tick: index, %i: index):
      %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
      %to = plan.view %tile[%i - 40 * %n] filled : <40xf32> -> <f32>
      plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
    }
  }
}
plan.program "m" on cpu {
  plan.launch @locals
  plan.launch @tile
}

// -----

// References pass through control flow, and an unsigned element stays positive.

llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xui8>
plan.buffer @y scratch : !forsyde.signal<64xui8>
plan.buffer @records scratch : !forsyde.signal<4096xf32>

// CHECK-LABEL: @forsyde_1m_kernel_gather.loops(
// CHECK: %[[INDEX:.*]] = arith.index_castui %{{.*}} : i8 to index
// CHECK: arith.cmpi ult, %[[INDEX]], %c64
// CHECK: %[[FROM:.*]] = scf.if %{{.*}} -> (!llvm.ptr)
// CHECK: llvm.load %[[FROM]] {alignment = 1 : i64} : !llvm.ptr -> i8
plan.kernel @gather parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xui8>, %y: !plan.ref<64xui8>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %entry = plan.view %x[%tick, %i] of [64] : <64xui8> -> <ui8>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xui8> -> <ui8>
    %index = plan.load %entry : <ui8>
    %inside = plan.inside [%index, 64]
    %from = scf.if %inside -> !plan.ref<ui8> {
      %other = plan.view %x[%tick, %index] of [64] : <64xui8> -> <ui8>
      scf.yield %other : !plan.ref<ui8>
    } else {
      scf.yield %entry : !plan.ref<ui8>
    }
    plan.copy %from to %to : <ui8>
  }
}

// The records of the next items are fetched ahead, a cache line at a time.
// CHECK-LABEL: @forsyde_1m_kernel_whole.loops(
// CHECK-SAME: %[[X:[^:]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}
// CHECK: scf.for %{{.*}} step %c64
// CHECK: %[[LINE:.*]] = llvm.getelementptr inbounds %[[X]]
// CHECK-NEXT: "llvm.intr.prefetch"(%[[LINE]])
// CHECK-NOT: prefetch
// CHECK: llvm.call @f
plan.kernel @whole parallel reads [@records] writes [@y] {
^bb0(%ticks: index, %records: !plan.ref<4096xf32>, %y: !plan.ref<64xui8>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %records[%tick, %i, 0] of [64, 64] prefetch
        : <4096xf32> -> <64xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xui8> -> <ui8>
    plan.call @f(%from) -> (%to) : (!plan.ref<64xf32>) -> !plan.ref<ui8>
  }
}
plan.program "m" on cpu {
  plan.launch @gather
  plan.launch @whole
}

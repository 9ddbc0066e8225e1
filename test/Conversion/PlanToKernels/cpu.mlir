// RUN: forsyde-opt %s --split-input-file --convert-plan-to-cpu --cse \
// RUN:   | FileCheck %s --implicit-check-not=plan.

// The loops take `noalias` buffers, which the entry point unpacks.
// CHECK-LABEL: llvm.func internal @forsyde_1m_kernel_map.loops(
// CHECK-SAME: %[[X:[^:]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}, %[[Y:[^:]*]]: !llvm.ptr {llvm.noalias},
// CHECK-SAME: no_inline
// CHECK: scf.for %[[ITEM:.*]] =
// CHECK: %[[I:.*]] = arith.index_cast %[[ITEM]]
// CHECK: %[[IN:.*]] = llvm.getelementptr inbounds %[[X]][%[[I]]] {{.*}} !llvm.array<12 x i8>
// CHECK: %[[OUT:.*]] = llvm.getelementptr inbounds %[[Y]][%[[I]]] {{.*}} !llvm.array<4 x i8>
// CHECK: llvm.call @f(%[[IN]], %[[OUT]])
// CHECK: llvm.func hidden @forsyde_1m_kernel_map(%{{.*}}: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64, %{{.*}}: i64)
// CHECK-COUNT-2: llvm.load {{.*}} -> !llvm.ptr
// CHECK: llvm.call @forsyde_1m_kernel_map.loops(
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<192xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @map device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<192xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <192xf32> -> <3xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<3xf32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// One test chooses a whole run, whose loop has no further branch.
// CHECK-LABEL: @forsyde_1m_kernel_window.loops(
// CHECK: scf.while
// CHECK: scf.if
// CHECK-NEXT: scf.for
// CHECK-NOT: scf.if
// CHECK: llvm.call @inner
// CHECK: else
// CHECK-NEXT: scf.for
// CHECK: llvm.call @edge
llvm.func @inner(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @edge(!llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<800xf32>
plan.buffer @y scratch : !forsyde.signal<800xf32>
plan.kernel @window device parallel [8, 100] reads [@x] writes [@y]
    attributes {before = array<i64: 0, 1, 1>, after = array<i64: 0, 0, 0>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<800xf32>, %y: !plan.ref<800xf32>):
  %out = plan.piece %y : <800xf32> -> <f32>
  plan.call @edge() -> (%out) : () -> !plan.ref<f32>
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<800xf32>, %y: !plan.ref<800xf32>):
  %first = plan.piece %x shift -100 : <800xf32> -> <f32>
  %second = plan.piece %x shift -1 : <800xf32> -> <f32>
  %out = plan.piece %y : <800xf32> -> <f32>
  plan.call @inner(%first, %second) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// The row is found once, and the column is the loop's own counter.
// CHECK-LABEL: @forsyde_1m_kernel_coordinates.loops(
// CHECK: arith.remui
// CHECK: scf.for %[[ITEM:.*]] =
// CHECK-NOT: arith.remui
// CHECK: %[[COLUMN:.*]] = arith.subi %[[ITEM]]
// CHECK-NOT: arith.remui
// CHECK: %[[VALUE:.*]] = arith.index_cast %[[COLUMN]] : index to i32
// CHECK: llvm.store %[[VALUE]]
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<800xf32>
plan.buffer @y scratch : !forsyde.signal<800xi32>
plan.kernel @coordinates device parallel [800] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<800xf32>, %y: !plan.ref<800xi32>):
  %width = arith.constant 100 : index
  %column = arith.remui %lane, %width : index
  %out = plan.piece %y : <800xi32> -> <i32>
  plan.store %column to %out : <i32>
}
plan.program "m" on gpu {
}

// -----

// Tiles of lanes, then ticks, then lanes. The state stays in `next`.
// CHECK-LABEL: @forsyde_1m_kernel_bank.loops(
// CHECK-SAME: %[[NEXT:[^ ]*]]: !llvm.ptr {llvm.noalias}, %{{[^ ]*}}: i64
// CHECK-NOT: llvm.alloca
// CHECK: scf.for {{.*}} step %c1024
// CHECK: scf.while
// CHECK: scf.for
// CHECK: %[[CARRY:.*]] = llvm.getelementptr inbounds %[[NEXT]][
// CHECK: llvm.call @step(%{{.*}}, %[[CARRY]], %{{.*}})
llvm.func @step(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<4096xf32>
plan.buffer @state state : !forsyde.signal<4096xf32> {initial = dense<0.0> : tensor<4096xf32>}
plan.buffer @next next of @state : !forsyde.signal<4096xf32>
plan.kernel @bank device lanes [4096] reads [@x, @state] writes [@y, @next] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4096xf32>,
     %state: !plan.ref<4096xf32>, %y: !plan.ref<4096xf32>, %next: !plan.ref<4096xf32>):
  %in = plan.piece %x : <4096xf32> -> <f32>
  %out = plan.piece %y : <4096xf32> -> <f32>
  %carry = plan.carry %state to %next : <4096xf32> -> <f32>
  plan.call @step(%in, %carry) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  plan.copy %out to %carry : <f32>
}
plan.program "m" on gpu {
}

// -----

// A single lane keeps its state in private memory.
// CHECK-LABEL: @forsyde_1m_kernel_filter.loops(
// CHECK-SAME: %[[STATE:[^ ]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}, %{{[^ ]*}}: !llvm.ptr {llvm.noalias}, %[[NEXT:[^ ]*]]: !llvm.ptr
// CHECK: %[[CARRY:.*]] = llvm.alloca
// CHECK: arith.select %{{.*}}, %[[STATE]], %[[NEXT]]
// CHECK: scf.for
// CHECK: llvm.call @step(%{{.*}}, %[[CARRY]], %{{.*}})
// CHECK: scf.yield
// CHECK: %[[LAST:.*]] = llvm.load %[[CARRY]]
// CHECK: llvm.store %[[LAST]], %[[NEXT]]
llvm.func @step(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<f32>
plan.buffer @y scratch : !forsyde.signal<f32>
plan.buffer @state state : !forsyde.signal<f32> {initial = dense<0.0> : tensor<1xf32>}
plan.buffer @next next of @state : !forsyde.signal<f32>
plan.kernel @filter device lanes [1] reads [@x, @state] writes [@y, @next] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<f32>,
     %state: !plan.ref<f32>, %y: !plan.ref<f32>, %next: !plan.ref<f32>):
  %in = plan.piece %x : <f32> -> <f32>
  %out = plan.piece %y : <f32> -> <f32>
  %carry = plan.carry %state to %next : <f32> -> <f32>
  plan.call @step(%in, %carry) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  plan.copy %out to %carry : <f32>
}
plan.program "m" on gpu {
}

// -----

// A large local lies in the caller's memory, once for all the items.
// CHECK-LABEL: @forsyde_1m_kernel_locals.loops(
// CHECK-SAME: %[[LARGE:[a-z0-9]*]]: !llvm.ptr {llvm.align = 4 : i64, llvm.dereferenceable = 16000000 : i64, llvm.noalias}
// CHECK: %[[SMALL:.*]] = llvm.alloca %{{.*}} x !llvm.array<256 x i8> {alignment = 4
// CHECK: scf.for
// CHECK: "llvm.intr.memset"(%[[LARGE]],
// CHECK: "llvm.intr.memcpy"(%[[SMALL]],
// CHECK: constant @forsyde_locals_forsyde_1m_kernel_locals(16000003 : i64)
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @locals device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %small = plan.local : <64xf32>
  %large = plan.local : <4000000xf32>
  plan.zero %large : <4000000xf32>
  plan.copy %x to %small : <64xf32>
}
plan.program "m" on gpu {
}

// -----

// References pass through control flow, and an unsigned element stays positive.
// CHECK-LABEL: @forsyde_1m_kernel_gather.loops(
// CHECK: arith.index_castui %{{.*}} : i8 to index
// CHECK: %[[FROM:.*]] = scf.if %{{.*}} -> (!llvm.ptr)
// CHECK: llvm.load %[[FROM]] {alignment = 1 : i64} : !llvm.ptr -> i8
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xui8>
plan.buffer @y scratch : !forsyde.signal<64xui8>
plan.kernel @gather device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xui8>, %y: !plan.ref<64xui8>):
  %in = plan.piece %x : <64xui8> -> <ui8>
  %out = plan.piece %y : <64xui8> -> <ui8>
  %index = plan.load %in : <ui8>
  %inside = arith.cmpi ult, %index, %lane : index
  %from = scf.if %inside -> !plan.ref<ui8> {
    %other = plan.slice %x[%index] : <64xui8> -> <ui8>
    scf.yield %other : !plan.ref<ui8>
  } else {
    %blank = plan.local : <ui8>
    plan.zero %blank : <ui8>
    scf.yield %blank : !plan.ref<ui8>
  }
  plan.copy %from to %out : <ui8>
}
plan.program "m" on gpu {
}

// -----

// Neighbours share the results of a call, which slide along in a line.
// CHECK-LABEL: @forsyde_1m_kernel_shared.loops(
// CHECK: llvm.alloca {{.*}} !llvm.array<5696 x i8>
// CHECK: llvm.intr.memcpy
// CHECK: scf.for
// CHECK: llvm.call @map(
// CHECK-NOT: llvm.call
// CHECK: } {loop_annotation
// CHECK: scf.for
// CHECK-NOT: llvm.call @map(
// CHECK: llvm.call @sum(
llvm.func @map(!llvm.ptr, !llvm.ptr)
llvm.func @sum(!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<800xf32>
plan.buffer @y scratch : !forsyde.signal<800xf32>
plan.kernel @shared parallel [8, 100] reads [@x] writes [@y]
    attributes {before = array<i64: 0, 1, 0>, after = array<i64: 0, 1, 0>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<800xf32>, %y: !plan.ref<800xf32>):
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<800xf32>, %y: !plan.ref<800xf32>):
  %x0 = plan.piece %x shift -100 : <800xf32> -> <f32>
  %x1 = plan.piece %x : <800xf32> -> <f32>
  %x2 = plan.piece %x shift 100 : <800xf32> -> <f32>
  %a = plan.local : <f32>
  %b = plan.local : <f32>
  %c = plan.local : <f32>
  %out = plan.piece %y : <800xf32> -> <f32>
  plan.call @map(%x0) -> (%a) : (!plan.ref<f32>) -> !plan.ref<f32>
  plan.call @map(%x1) -> (%b) : (!plan.ref<f32>) -> !plan.ref<f32>
  plan.call @map(%x2) -> (%c) : (!plan.ref<f32>) -> !plan.ref<f32>
  plan.call @sum(%a, %b, %c) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// The records of the next items are fetched ahead, a cache line at a time.
// CHECK-LABEL: @forsyde_1m_kernel_whole.loops(
// CHECK-SAME: %[[X:[^:]*]]: !llvm.ptr {llvm.noalias, llvm.readonly}
// CHECK: scf.for %{{.*}} step %c64
// CHECK: %[[LINE:.*]] = llvm.getelementptr inbounds %[[X]]
// CHECK-NEXT: "llvm.intr.prefetch"(%[[LINE]])
// CHECK-NOT: prefetch
// CHECK: llvm.call @f

// That would only add traffic where an item picks one field.
// CHECK-LABEL: @forsyde_1m_kernel_field.loops(
// CHECK-NOT: prefetch
// CHECK: llvm.call @f
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<6400xf32>
plan.buffer @y scratch : !forsyde.signal<100xf32>
plan.kernel @whole device parallel [100] reads [@x] writes [@y]
    attributes {cost = 192} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<6400xf32>, %y: !plan.ref<100xf32>):
  %record = plan.piece %x : <6400xf32> -> <64xf32>
  %out = plan.piece %y : <100xf32> -> <f32>
  plan.call @f(%record) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}
plan.kernel @field device parallel [100] reads [@x] writes [@y]
    attributes {cost = 2} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<6400xf32>, %y: !plan.ref<100xf32>):
  %record = plan.piece %x : <6400xf32> -> <64xf32>
  %out = plan.piece %y : <100xf32> -> <f32>
  plan.call @f(%record) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

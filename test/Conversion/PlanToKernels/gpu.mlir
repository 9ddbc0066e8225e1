// RUN: forsyde-opt %s --split-input-file --convert-plan-to-gpu \
// RUN:   | FileCheck %s --implicit-check-not=plan.

// Four items move in one vector each way; the warp shares out what is left.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_map(
// CHECK-SAME: !llvm.ptr {llvm.align = 16 : i64, llvm.noalias, llvm.readonly}, %{{.*}}: !llvm.ptr {llvm.align = 16 : i64, llvm.noalias}
// CHECK-SAME: kernel attributes {nvvm.maxntid = array<i32: 256>}
// CHECK-COUNT-2: llvm.ptrtoint
// CHECK: "llvm.nvvm.vote.ballot.sync"
// CHECK: scf.if
// CHECK: llvm.load %{{.*}} {alignment = 16 : i64} : !llvm.ptr -> vector<4xi32>
// CHECK-COUNT-4: llvm.call @f
// CHECK: llvm.store %{{.*}} {alignment = 16 : i64} : vector<4xi32>
// CHECK: scf.for {{.*}} step %c32
// CHECK: scf.if
// CHECK: llvm.call @f
// CHECK-NOT: llvm.call
// CHECK: gpu.return
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @map device parallel [64] reads [@x] writes [@y] attributes {items_per_thread = 4} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// Pixels -1 to 16 are the bytes -3 to 50, loaded as -4 to 51. The vector
// that ends at 63 must lie in the buffer, which takes six more pixels.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_window(
// CHECK: arith.addi %{{.*}}, %c-6
// CHECK: llvm.getelementptr inbounds %{{.*}}[%c-4_i64]
// CHECK: llvm.load %{{.*}} {alignment = 4 : i64} : !llvm.ptr -> i32
// CHECK-COUNT-3: llvm.load %{{.*}} {alignment = 16 : i64} : !llvm.ptr -> vector<4xi32>
// CHECK: llvm.load %{{.*}} {alignment = 4 : i64} : !llvm.ptr -> i32
// CHECK-NOT: llvm.load
// CHECK-COUNT-16: llvm.call @inner
// CHECK: scf.for
// CHECK: llvm.call @inner
// CHECK: else
// CHECK: llvm.call @edge
llvm.func @inner(!llvm.ptr, !llvm.ptr, !llvm.ptr)
llvm.func @edge(!llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<3000xui8>
plan.buffer @y scratch : !forsyde.signal<1000xui8>
plan.kernel @window device parallel [1000] reads [@x] writes [@y]
    attributes {before = array<i64: 0, 1>, after = array<i64: 0, 1>, items_per_thread = 16} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<3000xui8>, %y: !plan.ref<1000xui8>):
  %out = plan.piece %y : <1000xui8> -> <ui8>
  plan.call @edge() -> (%out) : () -> !plan.ref<ui8>
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<3000xui8>, %y: !plan.ref<1000xui8>):
  %first = plan.piece %x shift -1 : <3000xui8> -> <3xui8>
  %second = plan.piece %x shift 1 : <3000xui8> -> <3xui8>
  %out = plan.piece %y : <1000xui8> -> <ui8>
  plan.call @inner(%first, %second) -> (%out) : (!plan.ref<3xui8>, !plan.ref<3xui8>) -> !plan.ref<ui8>
}
plan.program "m" on gpu {
}

// -----

// With one item of one element, there is nothing to check but the range.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_expensive(
// CHECK-SAME: nvvm.maxntid = array<i32: 128>
// CHECK-NOT: {{ptrtoint|ballot|vector}}
// CHECK: llvm.call @f
// CHECK-NOT: {{llvm.call|vector}}
// CHECK: gpu.return
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @expensive device parallel [64] reads [@x] writes [@y] attributes {cost = 5000} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// A warp's 32 records of 28 bytes are 56 vectors, so the second round is
// partial. Its output goes through padded rows of 80 bytes.
// CHECK: llvm.mlir.global external @__forsyde_shared() {addr_space = 3 : i32, alignment = 16 : i64}
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_records(
// CHECK: llvm.getelementptr {{.*}} !llvm.array<3456 x i8>
// CHECK: "llvm.nvvm.vote.ballot.sync"
// CHECK: llvm.load {{.*}} -> vector<4xi32>
// CHECK: %[[PART:.*]] = arith.cmpi slt, %{{.*}}, %c56
// CHECK: llvm.load {{.*}} -> vector<4xi32>
// CHECK: scf.if %[[PART]]
// CHECK: "llvm.nvvm.bar.warp.sync"
// CHECK: %[[IN:.*]] = llvm.getelementptr {{.*}} !llvm.array<28 x i8>
// CHECK: %[[OUT:.*]] = llvm.getelementptr {{.*}} !llvm.array<80 x i8>
// CHECK: llvm.call @f(%[[IN]], %[[OUT]])
// CHECK: "llvm.nvvm.bar.warp.sync"
// CHECK-COUNT-4: llvm.store {{.*}} : vector<4xi32>
// CHECK: else
// CHECK: llvm.call @f
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<448xf32>
plan.buffer @y scratch : !forsyde.signal<1024xf32>
plan.kernel @records device parallel [64] reads [@x] writes [@y] attributes {shared_bytes = 108, staged = array<i64: 3, 4>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<448xf32>, %y: !plan.ref<1024xf32>):
  %x0 = plan.piece %x : <448xf32> -> <7xf32>
  %out = plan.piece %y : <1024xf32> -> <16xf32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<7xf32>) -> !plan.ref<16xf32>
}
plan.program "m" on gpu {
}

// -----

// All of a batch's loads come before its first tick.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_bank(
// CHECK-SAME: nvvm.maxntid = array<i32: 64>
// CHECK: arith.select {{.*}} : !llvm.ptr
// CHECK: llvm.store %{{.*}}, %[[CARRY:[0-9]*]] {
// CHECK: scf.for {{.*}} step %c8
// CHECK-NOT: llvm.call
// CHECK-COUNT-8: llvm.load
// CHECK-COUNT-8: llvm.call @step(%{{.*}}, %[[CARRY]], %{{.*}})
// CHECK: scf.if
// CHECK: llvm.call @step(%{{.*}}, %[[CARRY]], %{{.*}})
// CHECK: scf.yield
// CHECK: llvm.load %[[CARRY]]
llvm.func @step(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<4096xf32>
plan.buffer @state state : !forsyde.signal<4096xf32> {initial = dense<0.0> : tensor<4096xf32>}
plan.buffer @next next of @state : !forsyde.signal<4096xf32>
plan.kernel @bank device lanes [4096] reads [@x, @state] writes [@y, @next]
    attributes {items_per_thread = 8} {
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

// A warp of lanes refills its tile each tick, once all have read the last.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_lane_records(
// CHECK-SAME: nvvm.minctasm = 1
// CHECK: scf.for
// CHECK: "llvm.nvvm.vote.ballot.sync"
// CHECK-COUNT-4: llvm.load {{.*}} -> vector<4xi32>
// CHECK: "llvm.nvvm.bar.warp.sync"
// CHECK: llvm.call @f
// CHECK: "llvm.nvvm.bar.warp.sync"
// CHECK-NEXT: else
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<1024xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @lane_records device lanes [64] reads [@x] writes [@y] attributes {shared_bytes = 80, staged = array<i64: 3>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<1024xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <1024xf32> -> <16xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<16xf32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// Only what a device kernel reaches is kept, and it becomes internal.
// CHECK-LABEL: gpu.module @kernels
// CHECK-NEXT: gpu.func @forsyde_1m_kernel_on_device(
// CHECK: gpu.return
// CHECK-NEXT: }
// CHECK-NEXT: llvm.func internal @lookup(
// CHECK: llvm.mlir.global internal constant @tables()
// CHECK: llvm.func @erff(f32) -> f32
// CHECK: llvm.mlir.global internal constant @kernels(
// CHECK-NOT: {{on_host|print}}
llvm.func @print(!llvm.ptr)
llvm.func @erff(f32) -> f32
llvm.mlir.global external constant @kernels(1.0 : f32) : f32
llvm.mlir.global external constant @tables() : !llvm.ptr {
  %table = llvm.mlir.addressof @kernels : !llvm.ptr
  llvm.return %table : !llvm.ptr
}
llvm.func hidden @lookup(%out: !llvm.ptr) {
  %tables = llvm.mlir.addressof @tables : !llvm.ptr
  %table = llvm.load %tables : !llvm.ptr -> !llvm.ptr
  %entry = llvm.load %table : !llvm.ptr -> f32
  %value = llvm.call @erff(%entry) : (f32) -> f32
  llvm.store %value, %out : f32, !llvm.ptr
  llvm.return
}
plan.buffer @y scratch : !forsyde.signal<f32>
plan.kernel @on_device device parallel [1] reads [] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %y: !plan.ref<f32>):
  %out = plan.piece %y : <f32> -> <f32>
  plan.call @lookup() -> (%out) : () -> !plan.ref<f32>
}
plan.kernel @on_host serial [1] reads [@y] writes [] {
^bb0(%tick: index, %lane: index, %ticks: index, %y: !plan.ref<f32>):
  %in = plan.piece %y : <f32> -> <f32>
  plan.call @print(%in) -> () : (!plan.ref<f32>) -> ()
}
plan.program "m" on gpu {
}

// -----

// Two rows of a strip load three. The second starts one float into a vector, so
// its last float goes to the next thread.
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_strips(
// CHECK-SAME: nvvm.maxntid = array<i32: 128>
// CHECK-COUNT-4: llvm.call @g
// CHECK: llvm.store {{.*}} : vector<4xi32>
// CHECK-COUNT-4: llvm.call @g
// CHECK: "llvm.nvvm.shfl.sync.up.i32"
// CHECK-NOT: shfl
// CHECK-COUNT-2: scf.while
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<20100xf32>
plan.buffer @y scratch : !forsyde.signal<20100xf32>
plan.kernel @strips device parallel [100, 201] reads [@x] writes [@y]
    attributes {before = array<i64: 0, 1, 0>, after = array<i64: 0, 0, 0>,
                items_per_thread = 8, strip_rows = 2} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<20100xf32>, %y: !plan.ref<20100xf32>):
  %out = plan.piece %y : <20100xf32> -> <f32>
  plan.zero %out : <f32>
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<20100xf32>, %y: !plan.ref<20100xf32>):
  %out = plan.piece %y : <20100xf32> -> <f32>
  %above = plan.piece %x shift -201 : <20100xf32> -> <f32>
  %here = plan.piece %x : <20100xf32> -> <f32>
  plan.call @g(%above, %here) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// -----

// An embedded constant replaces its argument, and the model's block stands.
// CHECK: llvm.mlir.global internal constant @__forsyde_constant_x("\07\07\07\07") {addr_space = 4
// CHECK-LABEL: gpu.func @forsyde_1m_kernel_embedded(
// CHECK-SAME: nvvm.maxntid = array<i32: 1024>
// CHECK: %[[X:.*]] = llvm.addrspacecast %{{.*}} : !llvm.ptr<4> to !llvm.ptr
// CHECK: llvm.call @f(%[[X]],
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x constant : !forsyde.signal<4xi8> {initial = dense<7> : tensor<4xi8>}
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @embedded device parallel [64] reads [@x] writes [@y]
    attributes {embedded = array<i64: 3>, forsyde.block = 1024} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4xi8>, %y: !plan.ref<64xf32>):
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x) -> (%out) : (!plan.ref<4xi8>) -> !plan.ref<f32>
}
plan.program "m" on gpu {
}

// RUN: forsyde-opt %s --split-input-file --plan-tune-kernels | FileCheck %s

// Four floats make a vector.
// CHECK-LABEL: plan.kernel @floats device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 4 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @floats device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// Sixteen pixels are three vectors in and one out.
// CHECK-LABEL: plan.kernel @pixels device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 16 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<192xui8>
plan.buffer @y scratch : !forsyde.signal<64xui8>
plan.kernel @pixels device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<192xui8>, %y: !plan.ref<64xui8>):
  %x0 = plan.piece %x : <192xui8> -> <3xui8>
  %out = plan.piece %y : <64xui8> -> <ui8>
  plan.call @f(%x0) -> (%out) : (!plan.ref<3xui8>) -> !plan.ref<ui8>
}

// -----

// Sixteen items would spread a thread's stores over 64 bytes.
// CHECK-LABEL: plan.kernel @bytes_to_floats device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 8 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xui8>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @bytes_to_floats device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xui8>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xui8> -> <ui8>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<ui8>) -> !plan.ref<f32>
}

// -----

// Three floats still fit registers, and are not staged.
// CHECK-LABEL: plan.kernel @points device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 4 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<192xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @points device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<192xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <192xf32> -> <3xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<3xf32>) -> !plan.ref<f32>
}

// -----

// A piece that is a vector already gains nothing.
// CHECK-LABEL: plan.kernel @vectors device
// CHECK-SAME: writes [@y] {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<256xf32>
plan.buffer @y scratch : !forsyde.signal<128xf64>
plan.kernel @vectors device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<256xf32>, %y: !plan.ref<128xf64>):
  %x0 = plan.piece %x : <256xf32> -> <4xf32>
  %out = plan.piece %y : <128xf64> -> <2xf64>
  plan.call @f(%x0) -> (%out) : (!plan.ref<4xf32>) -> !plan.ref<2xf64>
}

// -----

// The cost bounds the number of copies.
// CHECK-LABEL: plan.kernel @costly_bytes device
// CHECK-SAME: writes [@y] attributes {cost = 400 : i64, items_per_thread = 8 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xui8>
plan.buffer @y scratch : !forsyde.signal<64xui8>
plan.kernel @costly_bytes device parallel [64] reads [@x] writes [@y] attributes {cost = 400} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xui8>, %y: !plan.ref<64xui8>):
  %x0 = plan.piece %x : <64xui8> -> <ui8>
  %out = plan.piece %y : <64xui8> -> <ui8>
  plan.call @f(%x0) -> (%out) : (!plan.ref<ui8>) -> !plan.ref<ui8>
}

// -----

// An expensive item gets a thread of its own.
// CHECK-LABEL: plan.kernel @expensive device
// CHECK-SAME: writes [@y] attributes {cost = 5000 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @expensive device parallel [64] reads [@x] writes [@y] attributes {cost = 5000} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// So does one whose loop ends on its data, however short.
// CHECK-LABEL: plan.kernel @open_loop device
// CHECK-SAME: writes [@y] {{[{]$}}
llvm.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %limit = llvm.mlir.constant(9 : i32) : i32
  %data = llvm.load %in : !llvm.ptr -> i32
  llvm.br ^loop(%one : i32)
^loop(%k: i32):
  %next = llvm.add %k, %data : i32
  %more = llvm.icmp "slt" %next, %limit : i32
  llvm.cond_br %more, ^loop(%next : i32), ^exit
^exit:
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @open_loop device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// A loop that counts takes every item as long.
// CHECK-LABEL: plan.kernel @counted_loop device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 4 : i64} {{[{]$}}
llvm.func @f(%in: !llvm.ptr, %out: !llvm.ptr) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %limit = llvm.mlir.constant(9 : i32) : i32
  %data = llvm.load %in : !llvm.ptr -> i32
  llvm.br ^loop(%one : i32)
^loop(%k: i32):
  %next = llvm.add %k, %one : i32
  %more = llvm.icmp "slt" %next, %limit : i32
  llvm.cond_br %more, ^loop(%next : i32), ^exit
^exit:
  llvm.return
}
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @counted_loop device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// Stores through a slice coalesce only with one item a thread.
// CHECK-LABEL: plan.kernel @irregular device
// CHECK-SAME: writes [@y] {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @irregular device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %in = plan.piece %x : <64xf32> -> <f32>
  %out = plan.slice %y[%lane] : <64xf32> -> <f32>
  plan.copy %in to %out : <f32>
}

// -----

// Sixteen vectors are padded to seventeen.
// CHECK-LABEL: plan.kernel @records device
// CHECK-SAME: writes [@y] attributes {shared_bytes = 272 : i64, staged = array<i64: 3>} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @records device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <4096xf32> -> <64xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}

// -----

// Records of 28 and 400 bytes need no padding.
// CHECK-LABEL: plan.kernel @odd_records device
// CHECK-SAME: writes [@y] attributes {shared_bytes = 428 : i64, staged = array<i64: 3, 4>} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<448xf32>
plan.buffer @y scratch : !forsyde.signal<6400xf32>
plan.kernel @odd_records device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<448xf32>, %y: !plan.ref<6400xf32>):
  %x0 = plan.piece %x : <448xf32> -> <7xf32>
  %out = plan.piece %y : <6400xf32> -> <100xf32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<7xf32>) -> !plan.ref<100xf32>
}

// -----

// This record does not fit shared memory.
// CHECK-LABEL: plan.kernel @huge_records device
// CHECK-SAME: writes [@y] {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<65536xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @huge_records device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<65536xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <65536xf32> -> <1024xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<1024xf32>) -> !plan.ref<f32>
}

// -----

// Staging does not pay when the function dwarfs the loads.
// CHECK-LABEL: plan.kernel @expensive_records device
// CHECK-SAME: writes [@y] attributes {cost = 100000 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @expensive_records device parallel [64] reads [@x] writes [@y] attributes {cost = 100000} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <4096xf32> -> <64xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}

// -----

// A lane loads many ticks ahead; its own past costs no more registers.
// CHECK-LABEL: plan.kernel @bank device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 32 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @bank device lanes [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %x1 = plan.piece %x shift -64 : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0, %x1) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// A neighbour's piece does.
// CHECK-LABEL: plan.kernel @neighbours device
// CHECK-SAME: writes [@y] attributes {items_per_thread = 16 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @neighbours device lanes [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %x1 = plan.piece %x shift -1 : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0, %x1) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// A lane with state stages its records as well.
// CHECK-LABEL: plan.kernel @lane_records device
// CHECK-SAME: writes [@y] attributes {shared_bytes = 272 : i64, staged = array<i64: 3>} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @lane_records device lanes [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <4096xf32> -> <64xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}

// -----

// Host kernels are left alone.
// CHECK-LABEL: plan.kernel @host parallel
// CHECK-SAME: writes [@y] {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @host parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// A GPU has too little private memory for this one.
// CHECK-LABEL: plan.kernel @large_local parallel
// CHECK-SAME: writes [@y] {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @large_local device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  %local = plan.local : <65536xf32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// Four records of seven bytes fill whole words.
// CHECK-LABEL: plan.kernel @seven_bytes device
// CHECK-SAME: attributes {items_per_thread = 4 : i64, shared_bytes = 28 : i64, staged = array<i64: 3>} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<448xui8>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @seven_bytes device parallel [64] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<448xui8>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <448xui8> -> <7xui8>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<7xui8>) -> !plan.ref<f32>
}

// -----

// `shared` stages an input that would not pay.
// CHECK-LABEL: plan.kernel @shared device
// CHECK-SAME: attributes {forsyde.memory = "shared", shared_bytes = 4 : i64, staged = array<i64: 3>} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @shared device parallel [64] reads [@x] writes [@y] attributes {forsyde.memory = "shared"} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <64xf32> -> <f32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// `global` forbids staging.
// CHECK-LABEL: plan.kernel @global device
// CHECK-SAME: attributes {forsyde.memory = "global"} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @global device parallel [64] reads [@x] writes [@y] attributes {forsyde.memory = "global"} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <4096xf32> -> <64xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}

// -----

// A block of the model's choice leaves too little room for these records.
// CHECK-LABEL: plan.kernel @large_block device
// CHECK-SAME: attributes {forsyde.block = 512 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<4096xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.kernel @large_block device parallel [64] reads [@x] writes [@y] attributes {forsyde.block = 512} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<4096xf32>, %y: !plan.ref<64xf32>):
  %x0 = plan.piece %x : <4096xf32> -> <64xf32>
  %out = plan.piece %y : <64xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<64xf32>) -> !plan.ref<f32>
}

// -----

// Lanes whose ticks start within a sector get large blocks.
// CHECK-LABEL: plan.kernel @odd_lanes device
// CHECK-SAME: attributes {forsyde.block = 128 : i64, items_per_thread = 32 : i64} {{[{]$}}
llvm.func @f(!llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<40001xf32>
plan.buffer @y scratch : !forsyde.signal<40001xf32>
plan.kernel @odd_lanes device lanes [40001] reads [@x] writes [@y] {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<40001xf32>, %y: !plan.ref<40001xf32>):
  %x0 = plan.piece %x : <40001xf32> -> <f32>
  %out = plan.piece %y : <40001xf32> -> <f32>
  plan.call @f(%x0) -> (%out) : (!plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// A thread of a stencil takes four rows of four floats.
// CHECK-LABEL: plan.kernel @stencil device
// CHECK-SAME: items_per_thread = 16 : i64, strip_rows = 4 : i64} {{[{]$}}
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<1000000xf32>
plan.buffer @y scratch : !forsyde.signal<1000000xf32>
plan.kernel @stencil device parallel [1000, 1000] reads [@x] writes [@y]
    attributes {before = array<i64: 0, 1, 0>, after = array<i64: 0, 0, 0>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<1000000xf32>, %y: !plan.ref<1000000xf32>):
  %out = plan.piece %y : <1000000xf32> -> <f32>
  plan.zero %out : <f32>
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<1000000xf32>, %y: !plan.ref<1000000xf32>):
  %out = plan.piece %y : <1000000xf32> -> <f32>
  %above = plan.piece %x shift -1000 : <1000000xf32> -> <f32>
  %here = plan.piece %x : <1000000xf32> -> <f32>
  plan.call @g(%above, %here) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// Strips would leave too few threads here.
// CHECK-LABEL: plan.kernel @small_stencil device
// CHECK-SAME: items_per_thread = 4 : i64} {{[{]$}}
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<40000xf32>
plan.buffer @y scratch : !forsyde.signal<40000xf32>
plan.kernel @small_stencil device parallel [200, 200] reads [@x] writes [@y]
    attributes {before = array<i64: 0, 1, 0>, after = array<i64: 0, 0, 0>} {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<40000xf32>, %y: !plan.ref<40000xf32>):
  %out = plan.piece %y : <40000xf32> -> <f32>
  plan.zero %out : <f32>
} interior {
^bb0(%tick: index, %lane: index, %ticks: index, %x: !plan.ref<40000xf32>, %y: !plan.ref<40000xf32>):
  %out = plan.piece %y : <40000xf32> -> <f32>
  %above = plan.piece %x shift -200 : <40000xf32> -> <f32>
  %here = plan.piece %x : <40000xf32> -> <f32>
  plan.call @g(%above, %here) -> (%out) : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
}

// -----

// `constant` embeds the constants that fit, but no parameter.
// CHECK-LABEL: plan.kernel @constant device
// CHECK-SAME: attributes {embedded = array<i64: 3>, forsyde.memory = "constant"}
plan.buffer @first constant : !forsyde.signal<10000xf32> {initial = dense<1.0> : tensor<10000xf32>}
plan.buffer @second constant : !forsyde.signal<10000xf32> {initial = dense<2.0> : tensor<10000xf32>}
plan.buffer @gain parameter : !forsyde.signal<f32> {initial = dense<3.0> : tensor<1xf32>, port = #forsyde.port<"gain">}
plan.kernel @constant device parallel [64] reads [@first, @second, @gain] writes [] attributes {forsyde.memory = "constant"} {
^bb0(%tick: index, %lane: index, %ticks: index, %first: !plan.ref<10000xf32>, %second: !plan.ref<10000xf32>, %gain: !plan.ref<f32>):
}

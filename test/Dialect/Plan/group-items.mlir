// RUN: forsyde-opt %s --plan-group-items | FileCheck %s
// RUN: forsyde-opt %s --plan-group-items='max-item-work=8000 max-group-work=12000 \
// RUN:   max-rows=2 min-threads=1000 patch-rows=4 patch-width=5 host-ticks=2' \
// RUN:   | FileCheck %s --check-prefix=OTHER

llvm.func @f(!llvm.ptr, !llvm.ptr)
llvm.func @g(!llvm.ptr, !llvm.ptr, !llvm.ptr)
plan.buffer @x scratch : !forsyde.signal<64xf32>
plan.buffer @y scratch : !forsyde.signal<64xf32>
plan.buffer @bytes scratch : !forsyde.signal<64xui8>
plan.buffer @grey scratch : !forsyde.signal<64xui8>
plan.buffer @image scratch : !forsyde.signal<1000000xf32>
plan.buffer @blurred scratch : !forsyde.signal<1000000xf32>
plan.buffer @six scratch : !forsyde.signal<6xf32>
plan.buffer @half_dozen scratch : !forsyde.signal<6xf32>
plan.buffer @rgb scratch : !forsyde.signal<192xui8>
plan.buffer @xyz scratch : !forsyde.signal<192xf32>
plan.buffer @quads scratch : !forsyde.signal<256xf32>
plan.buffer @pairs scratch : !forsyde.signal<128xf64>
plan.buffer @icon scratch : !forsyde.signal<40000xf32>
plan.buffer @soft scratch : !forsyde.signal<40000xf32>
plan.buffer @odd scratch : !forsyde.signal<40001xf32>
plan.buffer @uneven scratch : !forsyde.signal<40001xf32>
llvm.func @costly(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 400, code = 10, open = false, reads = []>}
llvm.func @expensive(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 5000, code = 10, open = false, reads = []>}
llvm.func @open(!llvm.ptr, !llvm.ptr) attributes {
    plan.summary = #plan.summary<work = 10, code = 10, open = true, reads = []>}

//===--- Neighbours, for whole vectors -----------------------------------===//

// Four floats make a vector.
// CHECK-LABEL: plan.kernel @floats
// CHECK: plan.forall ?x64 group [4] {
// CHECK: } main {
// CHECK-COUNT-4: plan.call @f
// CHECK-NOT: plan.call
plan.kernel @floats device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Groups run on through the ticks, so with six lanes they straddle two.
// CHECK-LABEL: plan.kernel @straddling
// CHECK: plan.forall ?x6 group [4] {
// CHECK: } main {
// CHECK: %[[CARRY:.*]], %[[LANE:.*]] = plan.divide [%i + 3, 6]
// CHECK: plan.view %six[%tick + %[[CARRY]], %[[LANE]]]
plan.kernel @straddling device parallel reads [@six] writes [@half_dozen] {
^bb0(%ticks: index, %six: !plan.ref<6xf32>, %half_dozen: !plan.ref<6xf32>):
  plan.forall ?x6 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %six[%tick, %i] of [6] : <6xf32> -> <f32>
    %to = plan.view %half_dozen[%tick, %i] of [6] filled : <6xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Sixteen pixels are three vectors in and one out.
// CHECK-LABEL: plan.kernel @pixels
// CHECK: group [16]
plan.kernel @pixels device parallel reads [@rgb] writes [@grey] {
^bb0(%ticks: index, %rgb: !plan.ref<192xui8>, %grey: !plan.ref<64xui8>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %rgb[%tick, %i, 0] of [64, 3] : <192xui8> -> <3xui8>
    %to = plan.view %grey[%tick, %i] of [64] filled : <64xui8> -> <ui8>
    plan.call @f(%from) -> (%to) : (!plan.ref<3xui8>) -> !plan.ref<ui8>
  }
}

// Sixteen items would spread a thread's stores over 64 bytes.
// CHECK-LABEL: plan.kernel @bytes_to_floats
// CHECK: group [8]
plan.kernel @bytes_to_floats device parallel reads [@bytes] writes [@y] {
^bb0(%ticks: index, %bytes: !plan.ref<64xui8>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %bytes[%tick, %i] of [64] : <64xui8> -> <ui8>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<ui8>) -> !plan.ref<f32>
  }
}

// CHECK-LABEL: plan.kernel @points
// CHECK: group [4]
plan.kernel @points device parallel reads [@xyz] writes [@y] {
^bb0(%ticks: index, %xyz: !plan.ref<192xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %xyz[%tick, %i, 0] of [64, 3] : <192xf32> -> <3xf32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<3xf32>) -> !plan.ref<f32>
  }
}

// The work bounds the number of copies.
// CHECK-LABEL: plan.kernel @costly_bytes
// CHECK: group [8]
// OTHER-LABEL: plan.kernel @costly_bytes
// OTHER: group [16]
plan.kernel @costly_bytes device parallel reads [@bytes] writes [@grey] {
^bb0(%ticks: index, %bytes: !plan.ref<64xui8>, %grey: !plan.ref<64xui8>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %bytes[%tick, %i] of [64] : <64xui8> -> <ui8>
    %to = plan.view %grey[%tick, %i] of [64] filled : <64xui8> -> <ui8>
    plan.call @costly(%from) -> (%to) : (!plan.ref<ui8>) -> !plan.ref<ui8>
  }
}

// A piece that is a vector already gains nothing.
// CHECK-LABEL: plan.kernel @vectors
// CHECK-NOT: main
plan.kernel @vectors device parallel reads [@quads] writes [@pairs] {
^bb0(%ticks: index, %quads: !plan.ref<256xf32>, %pairs: !plan.ref<128xf64>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %quads[%tick, %i, 0] of [64, 4] : <256xf32> -> <4xf32>
    %to = plan.view %pairs[%tick, %i, 0] of [64, 2] filled : <128xf64> -> <2xf64>
    plan.call @f(%from) -> (%to) : (!plan.ref<4xf32>) -> !plan.ref<2xf64>
  }
}

// An expensive item gets a thread of its own, in a smaller workgroup.
// CHECK-LABEL: plan.kernel @alone
// CHECK-SAME: max_workgroup = 128
// CHECK-NOT: main
// OTHER-LABEL: plan.kernel @alone
// OTHER: group [2]
plan.kernel @alone device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @expensive(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// So does one whose loop ends on its data, however short.
// CHECK-LABEL: plan.kernel @open_loop
// CHECK-NOT: main
plan.kernel @open_loop device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @open(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Scattered stores coalesce no better in groups.
// CHECK-LABEL: plan.kernel @scattered
// CHECK-NOT: main
plan.kernel @scattered device parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %next = plan.border wrap [%i + 1, 64]
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %next] of [64] filled : <64xf32> -> <f32>
    plan.copy %from to %to : <f32>
  }
}

// On a CPU, the vectoriser does this.
// CHECK-LABEL: plan.kernel @host
// CHECK-NOT: main
plan.kernel @host parallel reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

//===--- Stencils --------------------------------------------------------===//

// A thread takes four rows of four floats. The pass reads only `main`.
// CHECK-LABEL: plan.kernel @stencil
// CHECK: group [1, 4, 4]
// CHECK: plan.view %image[%tick, %i - 1, %j]
// CHECK: plan.view %blurred[%tick, %i + 3, %j + 3]
// OTHER-LABEL: plan.kernel @stencil
// OTHER: group [1, 2, 4]
plan.kernel @stencil device parallel reads [@image] writes [@blurred] {
^bb0(%ticks: index, %image: !plan.ref<1000000xf32>,
    %blurred: !plan.ref<1000000xf32>):
  plan.forall ?x1000x1000 attributes {before = array<i64: 0, 1, 0>} {
  ^bb0(%tick: index, %i: index, %j: index):
  } main {
  ^bb0(%tick: index, %i: index, %j: index):
    %a = plan.view %image[%tick, %i - 1, %j] of [1000, 1000]
        : <1000000xf32> -> <f32>
    %b = plan.view %image[%tick, %i, %j] of [1000, 1000] : <1000000xf32> -> <f32>
    %to = plan.view %blurred[%tick, %i, %j] of [1000, 1000] filled
        : <1000000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Rows would leave too few threads here.
// CHECK-LABEL: plan.kernel @small_stencil
// CHECK: group [1, 4]
// OTHER-LABEL: plan.kernel @small_stencil
// OTHER: group [1, 2, 4]
plan.kernel @small_stencil device parallel reads [@icon] writes [@soft] {
^bb0(%ticks: index, %icon: !plan.ref<40000xf32>, %soft: !plan.ref<40000xf32>):
  plan.forall ?x200x200 attributes {before = array<i64: 0, 1, 0>} {
  ^bb0(%tick: index, %i: index, %j: index):
  } main {
  ^bb0(%tick: index, %i: index, %j: index):
    %a = plan.view %icon[%tick, %i - 1, %j] of [200, 200] : <40000xf32> -> <f32>
    %b = plan.view %icon[%tick, %i, %j] of [200, 200] : <40000xf32> -> <f32>
    %to = plan.view %soft[%tick, %i, %j] of [200, 200] filled
        : <40000xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// In a tile it takes a patch. The last patches have only four of their rows.
// CHECK-LABEL: plan.kernel @patches
// CHECK: box [1, 60, 96] {{.*}} group [1, 8, 3]
// CHECK: } main {
// CHECK-COUNT-4: plan.call @g
// CHECK-NOT: plan.call
// CHECK: scf.if
// OTHER-LABEL: plan.kernel @patches
// OTHER: group [1, 4, 5]
plan.kernel @patches device parallel reads [] writes []
    attributes {workgroup = 256} {
^bb0(%ticks: index):
  %old = plan.shared : <5856xf32>
  %new = plan.shared : <5760xf32>
  plan.forall ? {
  ^bb0(%t: index):
    plan.forall ?x60x96 box [1, 60, 96] within [%t, 0, 0, %t + 1, 60, 96] {
    ^bb0(%tick: index, %i: index, %j: index):
      %a = plan.view %old[%i, %j] of [96] : <5856xf32> -> <f32>
      %b = plan.view %old[%i + 1, %j] of [96] : <5856xf32> -> <f32>
      %to = plan.view %new[%i, %j] of [96] filled : <5760xf32> -> <f32>
      plan.call @g(%a, %b) -> (%to)
          : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
    }
  }
}

//===--- Ticks -----------------------------------------------------------===//

// A lane loads 32 words ahead. Its own past costs no more registers.
// CHECK-LABEL: plan.kernel @bank
// CHECK: group [32, 1]
// CHECK: plan.view %y[%tick + 31, %i]
plan.kernel @bank device lanes reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %a = plan.view %x[%tick - 1, %i] of [64] : <64xf32> -> <f32>
    %b = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// A neighbour's piece does.
// CHECK-LABEL: plan.kernel @neighbours
// CHECK: group [16, 1]
plan.kernel @neighbours device lanes reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %a = plan.view %x[%tick, %i - 1] of [64] : <64xf32> -> <f32>
    %b = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<f32>, !plan.ref<f32>) -> !plan.ref<f32>
  }
}

// A lane stores at most 512 bytes at once: here eight ticks of 64.
// CHECK-LABEL: plan.kernel @wide_results
// CHECK: group [8, 1]
plan.buffer @sixteens scratch : !forsyde.signal<1024xf32>
plan.kernel @wide_results device lanes reads [@x] writes [@sixteens] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<1024xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i, 0] of [64, 16] filled
        : <1024xf32> -> <16xf32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<16xf32>
  }
}

// Warps whose ticks start within a sector keep in step, in large workgroups.
// CHECK-LABEL: plan.kernel @odd_lanes
// CHECK-SAME: in_step, {{.*}} workgroup = 128
// CHECK: group [32, 1]
plan.kernel @odd_lanes device lanes reads [@odd] writes [@uneven] {
^bb0(%ticks: index, %odd: !plan.ref<40001xf32>, %uneven: !plan.ref<40001xf32>):
  plan.forall ?x40001 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %odd[%tick, %i] of [40001] : <40001xf32> -> <f32>
    %to = plan.view %uneven[%tick, %i] of [40001] filled : <40001xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// CHECK-LABEL: plan.kernel @host_bank
// CHECK: group [4, 1]
// OTHER-LABEL: plan.kernel @host_bank
// OTHER: group [2, 1]
plan.kernel @host_bank lanes reads [@x] writes [@y] {
^bb0(%ticks: index, %x: !plan.ref<64xf32>, %y: !plan.ref<64xf32>):
  plan.forall ?x64 {
  ^bb0(%tick: index, %i: index):
    %from = plan.view %x[%tick, %i] of [64] : <64xf32> -> <f32>
    %to = plan.view %y[%tick, %i] of [64] filled : <64xf32> -> <f32>
    plan.call @f(%from) -> (%to) : (!plan.ref<f32>) -> !plan.ref<f32>
  }
}

// Each of the four transformations of kernels can follow any other. The script
// takes them in all 24 orders, lowers each result to both targets, and runs it
// on the CPU against the formulas below.
// RUN: %python %S/Inputs/compose.py %s %t %cc %{build}

// RUN: forsyde-opt %s --plan-group-items --plan-peel-edges \
// RUN:   | FileCheck %s --check-prefix=GROUP-PEEL
// RUN: forsyde-opt %s --plan-peel-edges --plan-tile \
// RUN:   | FileCheck %s --check-prefix=PEEL-TILE
// RUN: forsyde-opt %s --plan-tile --plan-peel-edges \
// RUN:   | FileCheck %s --check-prefix=PEEL-TILE
// RUN: forsyde-opt %s --plan-tile --plan-group-items --plan-promote=to=shared \
// RUN:   | FileCheck %s --check-prefix=GROUP-PROMOTE

// g(a, b) = a + 3b
llvm.func @g(%a: !llvm.ptr, %b: !llvm.ptr, %result: !llvm.ptr) {
  %three = llvm.mlir.constant(3 : i32) : i32
  %0 = llvm.load %a : !llvm.ptr -> i32
  %1 = llvm.load %b : !llvm.ptr -> i32
  %2 = llvm.mul %1, %three : i32
  %3 = llvm.add %0, %2 : i32
  llvm.store %3, %result : i32, !llvm.ptr
  llvm.return
}
plan.buffer @x input : !forsyde.signal<25326xi32> {port = #forsyde.port<"x">}
plan.buffer @line output : !forsyde.signal<25326xi32>
    {port = #forsyde.port<"line">}
plan.buffer @image output : !forsyde.signal<25326xi32>
    {port = #forsyde.port<"image">}
plan.buffer @turned output : !forsyde.signal<25326xi32>
    {port = #forsyde.port<"turned">}
plan.buffer @picked output : !forsyde.signal<3618xi32>
    {port = #forsyde.port<"picked">}
plan.buffer @sums output : !forsyde.signal<3618xi32>
    {port = #forsyde.port<"sums">}
plan.buffer @state state : !forsyde.signal<3618xi32>
    {initial = dense<0> : tensor<3618xi32>}
plan.buffer @next next of @state : !forsyde.signal<3618xi32>
plan.buffer @rows scratch : !forsyde.signal<25326xi32>

// line[i] = g(x[clamp(i - 1)], x[clamp(i + 2)])
// A group's items keep the margins that each would keep alone.
// GROUP-PEEL-LABEL: plan.kernel @window
// GROUP-PEEL: group [1, 4] attributes {after = array<i64: 0, 2>, before = array<i64: 0, 1>}
// GROUP-PEEL: } main {
// GROUP-PEEL-NOT: plan.border
// GROUP-PEEL-LABEL: plan.kernel @across
plan.kernel @window device parallel reads [@x] writes [@line] {
^bb0(%ticks: index, %x: !plan.ref<25326xi32>, %line: !plan.ref<25326xi32>):
  plan.forall ?x25326 {
  ^bb0(%tick: index, %i: index):
    %before = plan.border clamp [%i - 1, 25326]
    %a = plan.view %x[%tick, %before] of [25326] : <25326xi32> -> <i32>
    %after = plan.border clamp [%i + 2, 25326]
    %b = plan.view %x[%tick, %after] of [25326] : <25326xi32> -> <i32>
    %to = plan.view %line[%tick, %i] of [25326] filled : <25326xi32> -> <i32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<i32>, !plan.ref<i32>) -> !plan.ref<i32>
  }
}

// rows[i, j] = g(x[i, clamp(j - 1)], x[i, clamp(j + 1)])
// image[i, j] = g(rows[mirror(i - 1), j], rows[mirror(i + 1), j])
// Both loops have their interiors in the tile, whichever pass comes first.
// PEEL-TILE-LABEL: plan.kernel @down
// PEEL-TILE: box [1, 64, 96] {{.*}} {after = array<i64: 0, 0, 1>, before = array<i64: 0, 0, 1>}
// PEEL-TILE: box [1, 62, 96] {{.*}} {after = array<i64: 0, 1, 0>, before = array<i64: 0, 1, 0>}
plan.kernel @across device parallel reads [@x] writes [@rows] {
^bb0(%ticks: index, %x: !plan.ref<25326xi32>, %rows: !plan.ref<25326xi32>):
  plan.forall ?x126x201 {
  ^bb0(%tick: index, %i: index, %j: index):
    %before = plan.border clamp [%j - 1, 201]
    %a = plan.view %x[%tick, %i, %before] of [126, 201] : <25326xi32> -> <i32>
    %after = plan.border clamp [%j + 1, 201]
    %b = plan.view %x[%tick, %i, %after] of [126, 201] : <25326xi32> -> <i32>
    %to = plan.view %rows[%tick, %i, %j] of [126, 201] filled
        : <25326xi32> -> <i32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<i32>, !plan.ref<i32>) -> !plan.ref<i32>
  }
}
plan.kernel @down device parallel reads [@rows] writes [@image] {
^bb0(%ticks: index, %rows: !plan.ref<25326xi32>, %image: !plan.ref<25326xi32>):
  plan.forall ?x126x201 {
  ^bb0(%tick: index, %i: index, %j: index):
    %before = plan.border mirror [%i - 1, 126]
    %a = plan.view %rows[%tick, %before, %j] of [126, 201] : <25326xi32> -> <i32>
    %after = plan.border mirror [%i + 1, 126]
    %b = plan.view %rows[%tick, %after, %j] of [126, 201] : <25326xi32> -> <i32>
    %to = plan.view %image[%tick, %i, %j] of [126, 201] filled
        : <25326xi32> -> <i32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<i32>, !plan.ref<i32>) -> !plan.ref<i32>
  }
}

// turned[i, j] = x[j, i]
// Each item of a group finds its own row of 65 in shared memory.
// GROUP-PROMOTE-LABEL: plan.kernel @turn
// GROUP-PROMOTE: %[[TILE:.*]] = plan.shared : <4160xi32>
// GROUP-PROMOTE: group [1, 1, 4]
// GROUP-PROMOTE: } main {
// GROUP-PROMOTE: plan.view %[[TILE]][[[FIRST:.*]]] :
// GROUP-PROMOTE: plan.view %[[TILE]][[[FIRST]] + 65] :
plan.kernel @turn device parallel reads [@x] writes [@turned] {
^bb0(%ticks: index, %x: !plan.ref<25326xi32>, %turned: !plan.ref<25326xi32>):
  plan.forall ?x201x126 {
  ^bb0(%tick: index, %i: index, %j: index):
    %from = plan.view %x[%tick, %j, %i] of [126, 201] : <25326xi32> -> <i32>
    %to = plan.view %turned[%tick, %i, %j] of [201, 126] filled
        : <25326xi32> -> <i32>
    plan.copy %from to %to : <i32>
  }
}

// picked[i] = g(x[7i], x[7i + 6])
plan.kernel @pick device parallel reads [@x] writes [@picked] {
^bb0(%ticks: index, %x: !plan.ref<25326xi32>, %picked: !plan.ref<3618xi32>):
  plan.forall ?x3618 {
  ^bb0(%tick: index, %i: index):
    %a = plan.view %x[%tick, %i, 0] of [3618, 7] : <25326xi32> -> <i32>
    %b = plan.view %x[%tick, %i, 6] of [3618, 7] : <25326xi32> -> <i32>
    %to = plan.view %picked[%tick, %i] of [3618] filled : <3618xi32> -> <i32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<i32>, !plan.ref<i32>) -> !plan.ref<i32>
  }
}

// sums[i] = g(sums[i] of the tick before, x[7i + 3])
plan.kernel @bank device lanes reads [@x, @state] writes [@sums, @next] {
^bb0(%ticks: index, %x: !plan.ref<25326xi32>, %state: !plan.ref<3618xi32>,
    %sums: !plan.ref<3618xi32>, %next: !plan.ref<3618xi32>):
  plan.forall ?x3618 {
  ^bb0(%tick: index, %i: index):
    %a = plan.carry %state to %next[%i] : <3618xi32> -> <i32>
    %b = plan.view %x[%tick, %i, 3] of [3618, 7] : <25326xi32> -> <i32>
    %to = plan.view %sums[%tick, %i] of [3618] filled : <3618xi32> -> <i32>
    plan.call @g(%a, %b) -> (%to)
        : (!plan.ref<i32>, !plan.ref<i32>) -> !plan.ref<i32>
    plan.copy %to to %a : <i32>
  }
}

plan.program "m" on gpu {
  plan.launch @window
  plan.launch @across
  plan.launch @down
  plan.launch @turn
  plan.launch @pick
  plan.launch @bank
}

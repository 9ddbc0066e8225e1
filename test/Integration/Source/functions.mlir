// Each kind of op that a function written in MLIR may use.

!int = !forsyde.signal<i32>
!ints = !forsyde.signal<12xi32>
!floats = !forsyde.signal<4xf32>

memref.global "private" constant @squares : memref<2x2xi32> =
    dense<[[0, 1], [4, 9]]>

func.func @gcd(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  cf.br ^test(%a, %b : i32, i32)
^test(%x: i32, %y: i32):
  %done = arith.cmpi eq, %y, %zero : i32
  cf.cond_br %done, ^exit, ^step
^step:
  %rest = arith.remui %x, %y : i32
  cf.br ^test(%y, %rest : i32, i32)
^exit:
  return %x : i32
}

func.func @integers(%a: i32, %b: i32, %y: memref<12xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c12 = arith.constant 12 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %results = memref.alloca() : memref<12xi32>
  scf.for %k = %c0 to %c12 step %c1 {
    %result = scf.index_switch %k -> i32
    case 0 {
      %v = func.call @gcd(%a, %b) : (i32, i32) -> i32
      scf.yield %v : i32
    }
    case 1 {
      %next = arith.addi %a, %one : i32
      %more = arith.cmpi sgt, %next, %a : i32
      %v = arith.extsi %more : i1 to i32
      scf.yield %v : i32
    }
    case 2 {
      %v = arith.floordivsi %a, %b : i32
      scf.yield %v : i32
    }
    case 3 {
      %v = arith.ceildivsi %a, %b : i32
      scf.yield %v : i32
    }
    case 4 {
      %low, %high = arith.mului_extended %a, %b : i32
      scf.yield %high : i32
    }
    case 5 {
      %x = arith.trunci %a : i32 to i5
      %square = arith.muli %x, %x : i5
      %v = arith.extsi %square : i5 to i32
      scf.yield %v : i32
    }
    case 6 {
      %v = math.ctlz %a : i32
      scf.yield %v : i32
    }
    case 7 {
      %v = math.cttz %a : i32
      scf.yield %v : i32
    }
    case 8 {
      %v = arith.minui %a, %b : i32
      scf.yield %v : i32
    }
    case 9 {
      %table = memref.get_global @squares : memref<2x2xi32>
      %bit = arith.andi %a, %one : i32
      %row = arith.index_castui %bit : i32 to index
      %v = memref.load %table[%row, %c1] : memref<2x2xi32>
      scf.yield %v : i32
    }
    case 10 {
      %rest, %bits = scf.while (%x = %a, %n = %zero) : (i32, i32) -> (i32, i32) {
        %more = arith.cmpi ne, %x, %zero : i32
        scf.condition(%more) %x, %n : i32, i32
      } do {
      ^bb0(%x: i32, %n: i32):
        %half = arith.shrui %x, %one : i32
        %next = arith.addi %n, %one : i32
        scf.yield %half, %next : i32, i32
      }
      scf.yield %bits : i32
    }
    default {
      %real = arith.sitofp %b : i32 to f32
      %v = arith.bitcast %real : f32 to i32
      scf.yield %v : i32
    }
    memref.store %result, %results[%k] : memref<12xi32>
  }
  memref.copy %results, %y : memref<12xi32> to memref<12xi32>
  return
}

func.func @reals(%x: memref<4xf32>) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %x, %c0 : memref<4xf32>
  %tenth = arith.constant 0.1 : f32
  %sum, %most = scf.for %k = %c0 to %size step %c1
      iter_args(%sum = %tenth, %most = %tenth) -> (f32, f32) {
    %value = memref.load %x[%k] : memref<4xf32>
    %square = arith.mulf %value, %value : f32
    %next = arith.addf %sum, %square : f32
    %larger = arith.maximumf %most, %value : f32
    scf.yield %next, %larger : f32, f32
  }
  %root = math.sqrt %sum : f32
  return %root, %most : f32, f32
}

forsyde.network @functions(
    %a: !int {forsyde.port = #forsyde.port<"a">},
    %b: !int {forsyde.port = #forsyde.port<"b">},
    %x: !floats {forsyde.port = #forsyde.port<"x">})
    -> (!ints {forsyde.port = #forsyde.port<"integers">},
        !forsyde.signal<f32> {forsyde.port = #forsyde.port<"length">},
        !forsyde.signal<f32> {forsyde.port = #forsyde.port<"most">}) {
  %integers = forsyde.mapSY "integers" (%a, %b) : (!int, !int) -> !ints {
  ^bb0(%u: i32, %v: i32):
    %y = forsyde.call @integers(%u, %v) : (i32, i32) -> tensor<12xi32>
    forsyde.yield %y : tensor<12xi32>
  }
  %length, %most = forsyde.mapSY "reals" (%x)
      : (!floats) -> (!forsyde.signal<f32>, !forsyde.signal<f32>) {
  ^bb0(%values: tensor<4xf32>):
    %r:2 = forsyde.call @reals(%values) : (tensor<4xf32>) -> (f32, f32)
    forsyde.yield %r#0, %r#1 : f32, f32
  }
  forsyde.output %integers, %length, %most
      : !ints, !forsyde.signal<f32>, !forsyde.signal<f32>
}

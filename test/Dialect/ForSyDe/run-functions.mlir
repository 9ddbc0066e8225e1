// Functions written in MLIR run, and compile for a GPU.

// RUN: echo 0,1,200,255 > %t.in.csv
// RUN: forsyde run %s --target=cpu -i in0=%t.in.csv -o out0=%t.0.csv -o out1=%t.1.csv
// RUN: cat %t.0.csv %t.1.csv | FileCheck %s
// RUN: forsyde compile %s --emit=ptx -o %t.ptx
// RUN: %if ptxas %{ %ptxas -arch=sm_90 %t.ptx -o %t.cubin %}

// Each byte gives floor(e^w) for the table's w at its lowest bit, and then
// itself. e^1 = 2.7 and e^3 = 20.1.
// CHECK:      {{^}}2,0,20,1,2,200,20,255{{$}}
// CHECK-NEXT: {{^}}0,0,1,1{{$}}

memref.global "private" constant @weights : memref<2xf64> = dense<[1.0, 3.0]>

// This must not capture the call of the C library's exp that it lowers to.
func.func @exp(%x: f64) -> f64 {
  %y = math.exp %x : f64
  return %y : f64
}

func.func @inspect(%byte: i8, %pair: memref<2xi32>) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = memref.get_global @weights : memref<2xf64>
  %local = memref.alloca() : memref<2xf64>
  memref.copy %table, %local : memref<2xf64> to memref<2xf64>
  %index = arith.index_castui %byte : i8 to index
  %bit = arith.andi %index, %c1 : index
  %weight = memref.load %local[%bit] : memref<2xf64>
  %power = call @exp(%weight) : (f64) -> f64
  %whole = arith.fptosi %power : f64 to i32
  %wide = arith.extui %byte : i8 to i32
  memref.store %whole, %pair[%c0] : memref<2xi32>
  memref.store %wide, %pair[%c1] : memref<2xi32>
  %limit = arith.constant 100 : i8
  %large = arith.cmpi ugt, %byte, %limit : i8
  return %large : i1
}

!bytes = !forsyde.signal<4xui8>
!pairs = !forsyde.signal<8xi32>
!flags = !forsyde.signal<4xi1>

forsyde.network @functions(%x: !bytes) -> (!pairs, !flags) {
  %flags, %pairs = forsyde.parallelmapSY "inspect" [4] (%x) [#forsyde.lane]
      : (!bytes) -> (!flags, !pairs) {
  ^bb0(%byte: ui8):
    %r:2 = forsyde.call @inspect(%byte) : (ui8) -> (i1, tensor<2xi32>)
    forsyde.yield %r#0, %r#1 : i1, tensor<2xi32>
  }
  forsyde.output %pairs, %flags : !pairs, !flags
}

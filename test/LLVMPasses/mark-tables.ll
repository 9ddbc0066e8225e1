; RUN: forsyde-llvm-opt -S -passes=forsyde-mark-tables %s | FileCheck %s

; CHECK: @table = {{.*}} 1, !forsyde.table
@table = internal externally_initialized constant i32 1

; CHECK: @plain = {{.*}} 2{{$}}
@plain = internal constant i32 2

; CHECK: @variable = {{.*}} 3{{$}}
@variable = internal externally_initialized global i32 3

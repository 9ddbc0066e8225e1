// A model that counts its ticks towards an end is never divided.
// RUN: forsyde-opt --plan-partition %s | forsyde-translate --forsyde-to-stub \
// RUN:   | FileCheck %s
// RUN: sed /^llvm/d %s | forsyde-opt --plan-partition \
// RUN:   | forsyde-translate --forsyde-to-stub | FileCheck --check-prefix=ENDLESS %s

llvm.mlir.global @forsyde_course(0 : i64) : i64
plan.program "m" on cpu {}

// CHECK:   .partition = {false, false, 0, "the model can end by itself", "the model can end by itself"}
// ENDLESS: .partition = {true,

// RUN: forsyde-opt %s --convert-plan-to-gpu | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: sed 's/@tile device/@tile/' %s | forsyde-opt --convert-plan-to-cpu \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU

plan.buffer @bins scratch : !forsyde.signal<400xi32>
plan.buffer @slots scratch : !forsyde.signal<4xi64>

plan.kernel @tile device parallel reads [] writes [@bins, @slots]
    attributes {look_back, workgroup = 64} {
^bb0(%ticks: index, %bins: !plan.ref<400xi32>, %slots: !plan.ref<4xi64>):
  %value = plan.shared : <i32>
  plan.forall ?x4 {
  ^bb0(%tick: index, %n: index):
    plan.forall 1 {
    ^bb0(%i: index):
      %slot = plan.view %slots[%tick, %n] of [4] : <4xi64> -> <i64>
      %bin = plan.view %bins[%tick, %i] of [400] : <400xi32> -> <i32>
      // GPU: llvm.store {{.*}} atomic syncscope("device") monotonic
      // CPU: llvm.store {{.*}} atomic monotonic
      plan.publish %value to %slot : <i32>, <i64>
      // CHECK: scf.while
      // GPU: llvm.load {{.*}} atomic syncscope("device") monotonic
      // CPU: llvm.call @sched_yield
      plan.await %slot to %value : <i64>, <i32>
      // CHECK: llvm.load {{.*}} atomic
      // CHECK: arith.cmpi ult
      // CHECK: llvm.atomicrmw umin
      plan.update umin %value into %bin : <i32>
      // CHECK-NOT: llvm.load {{.*}} atomic
      // CHECK: llvm.atomicrmw max
      plan.update max %value into %bin sparse : <i32>
      // CHECK-NOT: llvm.load {{.*}} atomic
      // CHECK: llvm.atomicrmw _and
      plan.update and %value into %bin : <i32>
    }
  }
}
plan.program "m" on gpu {
  plan.launch @tile
}

// RUN: forsyde-opt %s --plan-specialize-parameters | FileCheck %s

module attributes {forsyde.specialized = ["small", "large"]} {
  // CHECK: plan.buffer @small constant {{.*}} {forsyde.specialized, initial = dense<2> : tensor<16384xi32>}
  plan.buffer @small parameter : !forsyde.signal<16384xi32>
      {port = #forsyde.port<"small">, initial = dense<2> : tensor<16384xi32>}
  // CHECK: plan.buffer @large constant {{.*}} {initial = dense<3> : tensor<16385xi32>}
  plan.buffer @large parameter : !forsyde.signal<16385xi32>
      {port = #forsyde.port<"large">, initial = dense<3> : tensor<16385xi32>}
  // CHECK: plan.buffer @other parameter {{.*}} port = #forsyde.port<"other">
  plan.buffer @other parameter : !forsyde.signal<i32>
      {port = #forsyde.port<"other">, initial = dense<4> : tensor<1xi32>}
}

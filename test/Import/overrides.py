# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""The keys that overrule the planner."""

from graphml import chain, edges, graph, node, sink, source

F = "int f(int a) { return a + 1; }"
NEXT = "int next(int s, int a) { return s + a; }"


def stage(name="m", **keys):
    return node(name, "mapSY", "in out", f=F, **keys)


# CHECK-LABEL: == plain: 0
# CHECK: mapSY "m" {{.*}} {forsyde.block = 128 : i64, forsyde.memory = "shared", forsyde.placement = "gpu"}
chain("plain", stage(placement=" GPU ", block="2*N", memory="Shared"), sizes="N=64")

# CHECK-LABEL: == machine: 0
# CHECK-COUNT-3: {forsyde.placement = "cpu"}
keys = {"f": NEXT, "output_function": F, "initial_value": 0, "placement": "cpu"}
chain("machine", node("m", "mooreSY", "in out", **keys))

# CHECK-LABEL: == nested: 0
# CHECK: mapSY "inherits" {{.*}} {forsyde.block = 64 : i64, forsyde.placement = "gpu"}
# CHECK: mapSY "differs" {{.*}} {forsyde.block = 256 : i64, forsyde.placement = "gpu"}
stages = [stage("inherits"), stage("differs", block=256)]
body = graph(source("a"), sink("b"), *stages, edges("a>inherits>differs>b"))
loop = node("loop", "iterateSY", "a b", body, count=2, block=64)
outer = graph(source("p"), sink("q"), loop, edges("p>loop>q"))
chain("nested", node("c", "Composite", "p q", outer, placement="gpu"))

# CHECK-LABEL: == placement: 1
# CHECK-NEXT: error: process 'm': the key 'placement' must be cpu or gpu, not 'device'
chain("placement", stage(placement="device"))

# CHECK-LABEL: == memory: 1
# CHECK-NEXT: error: process 'm': the key 'memory' must be shared, constant or global, not 'texture'
chain("memory", stage(memory="texture"))

# CHECK-COUNT-3: error: process 'm': the key 'block' must be a multiple of 32 from 32 to 1024, not {{0|100|2048}}
for threads in (0, 100, 2048):
    chain("block", stage(block=threads))

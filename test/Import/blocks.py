# RUN: %python %s | FileCheck %s --implicit-check-not=warning:
# ruff: noqa: E501
"""Blocks that take sizes and types from their inputs, and that have options."""

from graphml import chain, edges, graph, node, port, show, sink, source, write

SUM = (
    "T sum(const T x[N]) { T s = 0; for (int k = 0; k < N; k++) s += x[k]; return s; }"
)
write(
    "sum",
    source(),
    node("m", "ParallelMapSY", "in out", f=SUM, num_processes="x[:-1]"),
    sink(),
    edges("x>m>y"),
    sizes="N=x[-1]",
    types="T=x",
)
write(
    "shift",
    source(),
    node(
        "m",
        "ParallelMapSY",
        port("in", window="1:1", border="BORDER"),
        "out",
        f="U shift(T x) { return x; }",
        num_processes="N",
    ),
    sink(),
    edges("x>m>y"),
    sizes="N=x[:]",
    types="T=x, U=T",
    options="BORDER=wrap",
)


def block(name, file, **keys):
    return node(name, "Composite", file=f"{file}.graphml", **keys)


# CHECK-LABEL: == in_a_row: 0
# CHECK-DAG: forsyde.call @{{.*}} : (tensor<5xui8>) -> ui8
# CHECK-DAG: forsyde.call @{{.*}} : (tensor<4xf64>) -> f64
# CHECK-DAG: forsyde.call @{{.*}} : (tensor<3xf64>) -> f64
# CHECK-DAG: #forsyde.port<"y" shape [3, 4]>
chain(
    "in_a_row",
    block("a", "sum"),
    node(
        "m",
        "ParallelMapSY",
        "in out",
        f="double f(uint8_t x) { return x; }",
        num_processes="3 4",
    ),
    block("b", "sum"),
    block("c", "sum"),
    x={"type": "uint8_t", "shape": "3 4 5"},
    c_prelude="typedef struct { int a; } T;",
)

# CHECK-LABEL: == nested: 0
# CHECK-DAG: forsyde.call @{{.*}} : (tensor<2xi16>) -> i16
# CHECK-DAG: forsyde.call @{{.*}} : (i16) -> i16
# CHECK-DAG: mirror
inner = graph(
    source(),
    block("a", "sum"),
    block("b", "shift", types="U=V", options="BORDER=EDGE"),
    sink(),
    edges("x>a>b>y"),
    types="V=x",
    options="EDGE=clamp",
)
chain(
    "nested",
    node("n", "Composite", "x y", inner, options="EDGE=mirror"),
    x={"type": "short", "shape": "3 2"},
)

# CHECK-LABEL: == given: 0
# CHECK: forsyde.call @{{.*}} : (f32) -> ui64
chain(
    "given",
    block("a", "shift", types="U=unsigned long", options="BORDER=-1e3"),
    x={"type": "float", "shape": "3"},
)

# The outer block's U is its own T, and not that of the inner one.
# CHECK-LABEL: == handed_on: 0
# CHECK: forsyde.call @{{.*}} : (f32) -> i16
inner = graph(
    source(),
    block("a", "shift", types="U=U"),
    sink(),
    edges("x>a>y"),
    types="T=short, U=T",
)
chain("handed_on", node("n", "Composite", "x y", inner), x={"type": "float"})

# CHECK-LABEL: == on_a_cycle: 0
# CHECK: forsyde.delaySY "d" {{.*}} : <3xi32>
show(
    "on_a_cycle",
    source(),
    node(
        "add",
        "ParallelMapSY",
        "in1 in2 out",
        f="int f(int a, int b) { return a + b; }",
        num_processes=3,
    ),
    block("a", "shift"),
    node("d", "delaySY", "in out", initial_value=0),
    sink(),
    edges("x>add.in1 add>a>d>add.in2 a>y"),
)

# CHECK-LABEL: == conditions: 0
# CHECK-NOT: instance "skipped"
# CHECK: instance "taken"
# CHECK-NOT: instance "skipped"
inner = graph(
    source(),
    block("skipped", "sum", when="N-3"),
    block("taken", "sum", when="N"),
    sink(),
    edges("x>skipped>taken>y"),
    sizes="N=x[-1]",
)
chain(
    "conditions", node("n", "Composite", "x y", inner), x={"type": "int", "shape": "3"}
)

# CHECK-LABEL: == functions: 0
# CHECK: #forsyde.port<"x" shape [4, 7, 6, 15, 1, 49]>
chain(
    "functions",
    x={
        "type": "int",
        "shape": "min(4, N) max(N,1) gcd(12, 18) divisor(60, 16) divisor(N, 6) N*(N)",
    },
    sizes="N=7",
)

# CHECK-LABEL: == no_type: 1
# CHECK-NEXT: error: process 'a', port 'x': the block takes a type from this signal, but nothing before it settles that
chain("no_type", block("a", "sum"), x={"shape": "3"})

# CHECK-LABEL: == no_size: 1
# CHECK-NEXT: error: process 'a', port 'x': the block takes sizes from this signal, but nothing before it settles those
chain("no_size", "void f(int a, int *b) { b[0] = a; }", block("a", "sum"))

# CHECK-LABEL: == no_axis: 1
# CHECK-NEXT: error: process 'a': 'x[-1]' needs axis -1 of 'x', but a token there is one element
# CHECK-NEXT: note: in the block of process 'a'
chain("no_axis", block("a", "sum"), x={"type": "int"})

# CHECK-LABEL: == a_struct: 1
# CHECK-NEXT: error: process 'a', port 'x': the block needs real or complex numbers here, not 'P'
chain(
    "a_struct",
    block("a", "sum"),
    x={"type": "P", "shape": "3"},
    c_prelude="typedef struct { int a; } P;",
)

# CHECK-LABEL: == wrong_type: 1
# CHECK-NEXT: error: process 'm': unknown type name 'flot'
# CHECK: note: in the block of process 'a'
chain("wrong_type", block("a", "shift", types="U=flot"), x={"type": "int"})

# CHECK-LABEL: == unknown_option: 1
# CHECK-NEXT: error: process 'a': the block has no option 'EDGE'
chain("unknown_option", block("a", "shift", options="EDGE=zero"), x={"type": "int"})

# CHECK-LABEL: == no_value: 1
# CHECK-NEXT: error: process 'a': 'types' takes different names with their values
chain("no_value", block("a", "shift", types="U"), x={"type": "int"})

# CHECK-LABEL: == outside_a_block: 1
# CHECK-NEXT: error: 'sizes': 'x[0]' needs the shape of 'x', which is known only in a block
chain("outside_a_block", x={"type": "int", "shape": "N"}, sizes="N=x[0]")

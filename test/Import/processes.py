# RUN: %python %s | FileCheck %s --implicit-check-not=warning:
# ruff: noqa: E501
"""Each process type and key, and the ops that it becomes."""

from graphml import chain, edges, graph, node, port, show, sink, source

ADD = "int add(int a, int b) { return a + b; }"
NEXT = "int next(int s, int a) { return 2 * s + a; }"

# Ids sort byte by byte, and a node's ports stay in their order.
# CHECK-LABEL: == port_order: 0
# CHECK: forsyde.network @port_order(
# CHECK-SAME: %[[Z:[^:]*]]: <i32> {forsyde.port = #forsyde.port<"Z">}
# CHECK-SAME: %[[A10:[^:]*]]: <i32> {forsyde.port = #forsyde.port<"a10">}
# CHECK-SAME: %[[TEN:[^:]*]]: <i32> {forsyde.port = #forsyde.port<"a2.out10">}
# CHECK-SAME: %[[TWO:[^:]*]]: <i32> {forsyde.port = #forsyde.port<"a2.out2">}
# CHECK: forsyde.zipSY "z" (%[[TWO]], %[[Z]], %[[TEN]], %[[A10]]) {{.*}} -> <4xi32>
show(
    "port_order",
    edges("Z>z.in1 a10>z.in3 a2.out10>z.in0 a2.out2>z.in9 z>y"),
    node("a2", "InPort", "out10 out2"),
    source("a10"),
    source("Z"),
    sink(type="int"),
    node("z", " ZIPXSY ", "in9 in1 out in0 in3"),
)

# CHECK-LABEL: == topological: 0
# CHECK: forsyde.mapSY "first"
# CHECK: forsyde.delaySY "late"
# CHECK: %[[COPY:.*]] = forsyde.zipSY "both"
# CHECK: forsyde.mapSY "last" (%[[COPY]], %[[COPY]])
show(
    "topological",
    node("last", "zipWithSY", "in1 in2 out", f=ADD),
    node("both", "copySY", "in out1 out2"),
    node("late", "delaySY", "in out", initial_value=1),
    node("first", "mapSY", "in out", f="int f(int a) { return a; }"),
    source(),
    sink(),
    edges("x>first>late>both both.out1>last.in1 both.out2>last.in2 last>y"),
)

# CHECK-LABEL: == accesses: 0
# CHECK: forsyde.parallelmapSY "p" [2, 3]
# CHECK-SAME: [#forsyde.lane, #forsyde.whole, #forsyde.axes<[1, 0] of [3, 2]>,
# CHECK-SAME: #forsyde.axes<[-1, 1] of [5, 3]>, #forsyde.axes<[0] of [2]>,
# CHECK-SAME: #forsyde.window<[-1, -3] to [1, 0] mirror>, #forsyde.history<4>]
# CHECK-SAME: (<12xf32>, <7xf32>, <6xf32>, <15xf32>, <2xf32>, <6xf32>, <12xf32>) -> (<6xf32>, <18xi32>)
# CHECK-NEXT: tensor<2xf32>, %{{.*}}: tensor<7xf32>, %{{.*}}: f32, %{{.*}}: tensor<5xf32>, %{{.*}}: f32, %{{.*}}: tensor<12xf32>, %{{.*}}: tensor<8xf32>)
# CHECK-NEXT: -> (f32, tensor<3xi32>)
show(
    "accesses",
    source("a"),
    source("b", shape=7),
    source("c"),
    source("d", array_size=15),
    *[source(name) for name in "efg"],
    sink("y"),
    sink("z"),
    node(
        "p",
        "ParallelMapSY",
        port("a_in", array_size=2),
        port("b_in", access="whole"),
        port("c_in", axes="1 0"),
        port("d_in", axes="* 1"),
        port("e_in", axes="0"),
        port("f_in", access="Window", window="3 -3:0", border="mirror"),
        port("g_in", history=4, array_size=2),
        port("y_out"),
        port("z_out", array_size=3),
        num_processes="2, 3",
        f="typedef const float *P;"
        "void f(P a, P b, float c, P d, float e, P w, P h, float *y, int *z) {}",
    ),
    edges(" ".join(f"{name}>p.{name}_in" for name in "abcdefg")),
    edges("p.y_out>y p.z_out>z"),
)

# CHECK-LABEL: == index: 0
# CHECK: #forsyde.port<"y" shape [2, 3, 4]>
# CHECK: %[[AT:.*]]:3 = forsyde.indexSY "at" [2, 3, 4] : <24xi32>, <24xi32>, <24xi32>
# CHECK: forsyde.output %[[AT]]#1
show(
    "index",
    node("at", "indexSY", "z_out y_out x_out", shape="2 3 4"),
    sink(),
    edges("at.y_out>y"),
)

# CHECK-LABEL: == folds: 0
# CHECK: #forsyde.port<"y">
# CHECK: forsyde.prefixSY "scan" rows_of 4 {{.*}} -> <24xi32>
# CHECK: forsyde.reduceSY "rows" associative rows_of 4 {{.*}} -> <6xi32>
# CHECK: forsyde.reduceSY "columns" rows_of 3 {{.*}} -> <2xi32>
chain(
    "folds",
    node("scan", "prefixSY", "in out", f=ADD, associative="false"),
    node("rows", "reduceSY", "in out", f=ADD, associative="True"),
    node("columns", "reduceSY", "in out", f=ADD),
    x={"shape": "2 3 4"},
)

# CHECK-LABEL: == fold_all: 0
# CHECK: forsyde.reduceSY "all" rows_of 6 {{.*}} -> <i32>
chain(
    "fold_all",
    node("all", "reduceSY", port("in", shape="2*3"), "out", f=ADD),
    x={"shape": "2 3"},
)

# CHECK-LABEL: == histogram: 0
# CHECK: %[[ONES:.*]] = forsyde.constantSY "one" dense<1> : tensor<20xi32>
# CHECK: %[[BASE:.*]] = forsyde.constantSY "count.base" dense<0> : tensor<256xi32>
# CHECK: forsyde.scatterSY "count" (%[[BASE]], %x, %[[ONES]]) : (<256xi32>, <20xui8>, <20xi32>)
show(
    "histogram",
    source(type="uint8_t", shape="4 5"),
    node("one", "constantSY", "out", initial_value=1),
    node("count", "scatterSY", "at_in by_in", port("out", shape=256), f=ADD),
    sink(),
    edges("x>count.at_in one>count.by_in count>y"),
)

# CHECK-LABEL: == scatter_onto: 0
# CHECK: forsyde.scatterSY "s" (%a, %b, %c) : (<8xi32>, <3xi64>, <3xi32>) -> <8xi32>
show(
    "scatter_onto",
    source("a", shape=8),
    source("b", type="long"),
    source("c", shape=3),
    node("s", "scatterSY", "in1 in2 in3 out", f=ADD),
    sink(),
    edges("a>s.in1 b>s.in2 c>s.in3 s>y"),
)

# CHECK-LABEL: == delayn: 0
# CHECK: %[[C:.*]] = forsyde.delaySY "d" count 3 (%x) initial dense<9>
# CHECK: forsyde.output %[[C]]
chain(
    "delayn",
    node("d", "delaynSY", "in out", initial_value=9, count=3),
    x={"type": "int"},
)

# CHECK-LABEL: == scanl: 0
# CHECK: %[[OLD:.*]] = forsyde.delaySY "m.state" (%[[NEW:.*]]) initial dense<1>
# CHECK: %[[NEW]] = forsyde.mapSY "m" (%[[OLD]], %x)
# CHECK: forsyde.output %[[NEW]]
chain("scanl", node("m", "scanlSY", "in out", f=NEXT, initial_value=1))

# CHECK-LABEL: == scanld: 0
# CHECK: %[[OLD:.*]] = forsyde.delaySY "m.state" (%[[NEW:.*]]) initial dense<1>
# CHECK: %[[NEW]] = forsyde.mapSY "m" (%[[OLD]], %x)
# CHECK: forsyde.output %[[OLD]]
chain("scanld", node("m", "scanldSY", "in out", f=NEXT, initial_value=1))

# CHECK-LABEL: == source: 0
# CHECK: %[[OLD:.*]] = forsyde.delaySY "m.state" (%[[NEW:.*]]) initial dense<[0, 1]>
# CHECK: %[[NEW]] = forsyde.mapSY "m" (%[[OLD]])
# CHECK: forsyde.output %[[OLD]]
show(
    "source",
    node(
        "m",
        "sourceSY",
        port("out", array_size=2),
        f="void f(const int *s, int *n) { n[0] = s[1]; n[1] = s[0] + s[1]; }",
        initial_value="{0, 1}",
    ),
    sink(),
    edges("m>y"),
)

# CHECK-LABEL: == moore: 0
# CHECK: %[[OLD:.*]] = forsyde.delaySY "m.state" (%[[NEW:.*]]) initial dense<1>
# CHECK: %[[NEW]] = forsyde.mapSY "m" (%[[OLD]], %x)
# CHECK: %[[OUT:.*]] = forsyde.mapSY "m.output" (%[[OLD]]) : (<i32>) -> <f32>
# CHECK: forsyde.output %[[OUT]]
OUTPUT = "float g(int s) { return 10 * s; }"
chain(
    "moore",
    node("m", "mooreSY", "in out", f=NEXT, initial_value=1, output_function=OUTPUT),
)

# CHECK-LABEL: == mealy_lanes: 0
# CHECK: %[[OLD:.*]] = forsyde.delaySY "m.state" (%[[NEW:.*]]) initial dense<[7, 0, 7, 0, 7, 0]>
# CHECK: %[[NEW]] = forsyde.parallelmapSY "m" [3] (%[[OLD]], %x) [#forsyde.lane, #forsyde.whole]
# CHECK: %[[OUT:.*]] = forsyde.parallelmapSY "m.output" [3] (%[[OLD]], %x) [#forsyde.lane, #forsyde.whole] : (<6xi32>, <i32>) -> <3xi32>
# CHECK: forsyde.output %[[OUT]]
chain(
    "mealy_lanes",
    node(
        "m",
        "mealySY",
        port("in", access="whole"),
        "out",
        num_processes=3,
        state_size=2,
        initial_value="{7}",
        f="void f(const int *s, int a, int *n) { n[0] = s[1]; n[1] = a; }",
        output_function="int g(const int *s, int a) { return s[0] + a; }",
    ),
)

# The inner graph reuses the outer ids, and takes its sizes from outside.
# CHECK-LABEL: == composite: 0
# CHECK: forsyde.instance "my filter" @my_filter(%x) : (<4xi16>) -> <4xi16>
# CHECK: forsyde.network private @my_filter(%x: <4xi16>
# CHECK: forsyde.delaySY "d" (%x) initial dense<2> : tensor<4xi16>
show(
    "composite",
    source(type="short", shape=4),
    sink(),
    node(
        "my filter",
        "Composite",
        "y x",
        graph(
            source(),
            sink(),
            node("d", "delaySY", "in out", initial_value=2),
            edges("x>d>y"),
        ),
    ),
    '<edge source="x" target="my filter"/><edge source="my filter" target="y"/>',
)

# CHECK-LABEL: == loop: 0
# CHECK: %[[LOOP:.*]]:2 = forsyde.iterateSY "loop" count 20 (%k, %x) feeds [1, -1] stop 1
# CHECK-SAME: : (<i32>, <f32>) -> (<f32>, <i1>)
# CHECK-NEXT: ^bb0(%[[N:.*]]: <i32>, %[[K:.*]]: <i32>, %[[V:.*]]: <f32>)
# CHECK-NEXT: %[[STEP:.*]]:2 = forsyde.mapSY "step" (%[[V]], %[[K]], %[[N]])
# CHECK: forsyde.output %[[STEP]]#0, %[[STEP]]#1
# CHECK: forsyde.output %[[LOOP]]#0
show(
    "loop",
    source(),
    source("k"),
    sink(),
    node(
        "loop",
        "iterateSY",
        "limit v half",
        graph(
            *[source(name) for name in ["v", "limit", "iteration"]],
            node(
                "step",
                "mapSY",
                "in1 in2 in3 out1 out2",
                f="void f(float v, int k, int n, float *h, bool *s) { *h = v / 2; *s = n == k; }",
            ),
            node("half", "OutPort", "in", feeds="v"),
            sink("stop"),
            edges("v>step.in1 limit>step.in2 iteration>step.in3"),
            edges("step.out1>half step.out2>stop"),
        ),
        count="2*N",
    ),
    edges("x>loop.v k>loop.limit loop>y"),
    sizes="N=10",
)

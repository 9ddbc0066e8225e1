# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""Nodes, ports, edges and keys that make no network."""

from graphml import chain, edges, graph, node, port, show, sink, source

SAME = "int f(int a) { return a; }"
ADD = "int f(int a, int b) { return a + b; }"
ENDS = source() + sink()
WIRE = graph(ENDS, edges("x>y"))


def lanes(label, count=4, **keys):
    ports = port("in", **keys), "out"
    process = node("p", "ParallelMapSY", *ports, f=SAME, num_processes=count)
    chain(label, process, sizes="N=4")


def loop(label, *items, ports="x y", count=2):
    process = node("loop", "iterateSY", ports, graph(*items), count=count)
    chain(label, process, x={"type": "float"})


# CHECK-LABEL: == cycle: 1
# CHECK-NEXT: error: mapSY 'a' is on a cycle without a delay: a -> b -> c -> a
show(
    "cycle",
    ENDS,
    node("a", "zipWithSY", "in1 in2 out", f=ADD),
    node("b", "copySY", "in out"),
    node("c", "mapSY", "in out", f=SAME),
    edges("x>a.in1 a>b>c>y c>a.in2"),
)

# CHECK-LABEL: == unknown_type: 1
# CHECK-NEXT: error: process 'm': unknown process type 'delay_SY'; did you mean 'delaySY'?
chain("unknown_type", node("m", "delay_SY", "in out"))

# CHECK-LABEL: == no_type: 1
# CHECK-NEXT: error: process 'm': the key 'process_type' is missing
chain("no_type", '<node id="m"/>')

# CHECK-LABEL: == misspelt_key: 1
# CHECK-NEXT: warning: key 'type' means nothing on a node, and is ignored
# CHECK-NEXT: error: unknown key 'procfunc_arg'; write 'procfun_arg', or rename the key if it is your own
chain("misspelt_key", node("m", "mapSY", "in out", procfunc_arg=SAME, type="filter"))

# CHECK-LABEL: == no_id: 1
# CHECK-NEXT: error: a node needs an 'id'
show("no_id", "<node/>")

# CHECK-LABEL: == same_id: 1
# CHECK-NEXT: error: process 'x': two nodes have this id
# CHECK-NEXT: note: the first is here
show("same_id", source("x"), sink("x"))

# CHECK-LABEL: == same_port: 1
# CHECK-NEXT: error: process 'm': two ports are named 'in'
chain("same_port", node("m", "zipSY", "in in out"))

# CHECK-LABEL: == direction: 1
# CHECK-NEXT: error: process 'm': the name of port 'in_1' gives no direction
chain("direction", node("m", "zipSY", "in_1 out"))

# CHECK-LABEL: == port_count: 1
# CHECK-NEXT: error: process 'm': delaySY takes 1 in port, but has 2
chain("port_count", node("m", "delaySY", "in1 in2 out"))

# CHECK-LABEL: == unconnected: 1
# CHECK-NEXT: error: process 'm', port 'in2': the port is not connected
# CHECK-NEXT: error: process 'z', port 'out': the port is not connected
show(
    "unconnected",
    ENDS,
    node("m", "zipSY", "in1 in2 out"),
    source("z"),
    edges("x>m.in1 m>y"),
)

# CHECK-LABEL: == two_edges: 1
# CHECK-NEXT: error: process 'y', port 'in': an in port takes one edge, and process 'x', port 'out' leads here already
show("two_edges", ENDS, source("z"), edges("x>y z>y"))

# CHECK-LABEL: == unknown_node: 1
# CHECK-NEXT: error: the edge's target 'z' is not a node of this graph
show("unknown_node", ENDS, edges("x>z"))

# CHECK-LABEL: == unknown_port: 1
# CHECK-NEXT: error: process 'y': there is no port 'in1'
show("unknown_port", ENDS, edges("x>y.in1"))

# CHECK-LABEL: == backwards: 1
# CHECK-NEXT: error: process 'y': the edge's source 'in' is not an out port
show("backwards", ENDS, edges("y.in>x.out"))

# CHECK-LABEL: == which_port: 1
# CHECK-NEXT: error: process 'm': the edge needs a 'targetport', as the node has 2 in ports
chain("which_port", node("m", "zipSY", "in1 in2 out"))

# CHECK-LABEL: == no_output: 1
# CHECK-NEXT: error: the model has no output; add an OutPort
show("no_output")

# CHECK-LABEL: == unbound: 1
# CHECK-NEXT: error: size 'W' has no value; give it one with --set W=VALUE
chain("unbound", SAME, sizes="H=2 W")

# CHECK-LABEL: == size_twice: 1
# CHECK-NEXT: error: 'sizes': 'H' is declared twice
chain("size_twice", SAME, sizes="H=2 H=3")

# CHECK-LABEL: == bad_default: 1
# CHECK-NEXT: error: 'sizes': '1/(H-2)' overflows or divides by zero
chain("bad_default", SAME, sizes="H=2 W=1/(H-2)")

# CHECK-LABEL: == size_and_parameter: 1
# CHECK-NEXT: error: process 'N': a size has the same name
show(
    "size_and_parameter", node("N", "Parameter", "out"), sink(), edges("N>y"), sizes="N"
)

# CHECK-LABEL: == unknown_size: 1
# CHECK-NEXT: error: process 'p', key 'num_processes': unknown size 'M'
lanes("unknown_size", "N M")

# CHECK-LABEL: == negative: 1
# CHECK-NEXT: error: process 'p', key 'num_processes': a size cannot be negative, but 'N-5' is -1
lanes("negative", "N-5")

# CHECK-LABEL: == overflow: 1
# CHECK-NEXT: error: {{.*}} 'N*4611686018427387904' overflows or divides by zero
lanes("overflow", "N*4611686018427387904")

# CHECK-LABEL: == product: 1
# CHECK-NEXT: error: {{.*}} '4294967296 4294967296' is over the limit of 2^40 elements
lanes("product", "4294967296 4294967296")

# CHECK-LABEL: == fraction: 1
# CHECK-NEXT: error: {{.*}} expected a decimal integer of at most 63 bits or a named size in '4.5'
lanes("fraction", "4.5")

# CHECK-LABEL: == thousands: 1
# CHECK-NEXT: error: {{.*}} '1,024' could be one number or two
lanes("thousands", "1,024")

# CHECK-LABEL: == deep: 1
# CHECK-NEXT: error: {{.*}} the expression is nested too deeply
lanes("deep", "(" * 9999)

# CHECK-LABEL: == five_axes: 1
# CHECK-NEXT: error: process 'p': the key 'num_processes' takes one to four sizes
lanes("five_axes", "1 2 3 4 5")

# CHECK-LABEL: == access: 1
# CHECK-NEXT: error: process 'p', port 'in': the key 'access' must be lane, whole, window or history, not 'all'
lanes("access", access="all")

# CHECK-LABEL: == even_window: 1
# CHECK-NEXT: error: {{.*}} key 'window': a centred window has a positive odd size, not 4
lanes("even_window", window=4)

# CHECK-LABEL: == window_rank: 1
# CHECK-NEXT: error: {{.*}} the key 'window' needs an entry for each of the 2 lane axes
lanes("window_rank", "4 4", window=3)

# CHECK-LABEL: == stray_border: 1
# CHECK-NEXT: error: {{.*}} the key 'border' goes only with the access 'window'
lanes("stray_border", border="zero")

# CHECK-LABEL: == no_history: 1
# CHECK-NEXT: error: {{.*}} the key 'history' must be from 1 to 2147483647, not 0
lanes("no_history", history=0)

# CHECK-LABEL: == axis: 1
# CHECK-NEXT: error: {{.*}} the key 'axes' takes '*' and lane axes from 0 to 0, not '1'
lanes("axis", axes=1)

# CHECK-LABEL: == access_without_lanes: 1
# CHECK-NEXT: error: process 'm', port 'in': the key 'window' is for an in port of a process with lanes
chain("access_without_lanes", node("m", "mapSY", port("in", window=3), "out", f=SAME))

# CHECK-LABEL: == index_rank: 1
# CHECK-NEXT: error: process 'at': the key 'shape' needs one size for each out port
show("index_rank", node("at", "indexSY", "out", shape="2 2"), sink(), edges("at>y"))

# CHECK-LABEL: == no_graph: 1
# CHECK-NEXT: error: process 'c': the nested 'graph' is missing
chain("no_graph", node("c", "Composite", "x y"))

# CHECK-LABEL: == unbound_port: 1
# CHECK-NEXT: error: process 'c': port 'in' is not named after an InPort or OutPort of the nested graph
chain("unbound_port", node("c", "Composite", "in y", WIRE))

# CHECK-LABEL: == missing_port: 1
# CHECK-NEXT: error: process 'c': no port is named 'x', for that InPort of the nested graph
chain("missing_port", node("c", "Composite", "y", WIRE))

# CHECK-LABEL: == inner_sizes: 1
# CHECK-NEXT: error: process 'c': size 'N' has no value; give the node 'sizes', as in 'N=100'
chain(
    "inner_sizes", node("c", "Composite", "x y", graph(ENDS, edges("x>y"), sizes="N"))
)

# CHECK-LABEL: == unknown_inner_size: 1
# CHECK-NEXT: error: process 'c': the block has no size 'M'
chain("unknown_inner_size", node("c", "Composite", "x y", WIRE, sizes="M=1"))

# CHECK-LABEL: == no_file: 1
# CHECK-NEXT: error: process 'c': cannot open '{{.*}}absent.graphml': No such file
chain("no_file", node("c", "Composite", "x y", file="absent.graphml"))

# CHECK-LABEL: == no_stride: 1
# CHECK-NEXT: error: {{.*}} the key 'stride' needs a positive number, or one for each of the 1 lane axes
lanes("no_stride", window=3, stride="2 2")

# CHECK-LABEL: == outside: 1
# CHECK-NEXT: error: process 's': the index 4 is outside axis 0, of 4
chain(
    "outside", node("s", "sliceSY", "in out", slice="4"), x={"type": "int", "shape": 4}
)

# CHECK-LABEL: == slice_rank: 1
# CHECK-NEXT: error: process 's': 'slice' has entries for 2 axes, but the token has 1
chain(
    "slice_rank",
    node("s", "sliceSY", "in out", slice=":, 1:"),
    x={"type": "int", "shape": 4},
)

# CHECK-LABEL: == no_rate: 1
# CHECK-NEXT: error: {{.*}} the key 'consumes' must be from 1 to 2147483647, not 0
chain("no_rate", node("a", "actorSDF", port("in", consumes=0), "out", f=SAME))

# CHECK-LABEL: == too_deep: 1
# CHECK-NEXT: error: process 'c': graphs are nested over 64 deep
NESTED = WIRE
for _ in range(70):
    NESTED = graph(ENDS, node("c", "Composite", "x y", NESTED), edges("x>c>y"))
chain("too_deep", node("c", "Composite", "x y", NESTED))

# CHECK-LABEL: == inner_parameter: 1
# CHECK-NEXT: error: process 'k': a Parameter belongs to the outermost graph
loop("inner_parameter", node("k", "Parameter", "out"))

# CHECK-LABEL: == delay_in_loop: 1
# CHECK-NEXT: error: process 'd': a delay or state machine cannot be inside loop 'loop'
DELAY = node("d", "delaySY", "in out", initial_value=0)
loop("delay_in_loop", ENDS, DELAY, edges("x>d>y"))

# CHECK-LABEL: == feeds: 1
# CHECK-NEXT: error: process 'y': 'feeds' names 'z', which is not an input of loop 'loop'
loop("feeds", source(), node("y", "OutPort", "in", feeds="z"), edges("x>y"))

# CHECK-LABEL: == float_stop: 1
# CHECK-NEXT: error: process 'loop', port 'stop': 'stop' must be of an integer type, not 'float'
loop("float_stop", ENDS, sink("stop"), edges("x>y x>stop"))

# CHECK-LABEL: == never: 1
# CHECK-NEXT: error: process 'loop': the key 'count' must be from 1 to 2147483647, not 0
loop("never", ENDS, edges("x>y"), count=0)

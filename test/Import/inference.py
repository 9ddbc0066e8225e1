# RUN: %python %s | FileCheck %s --implicit-check-not=warning:
# ruff: noqa: E501
"""Types and sizes that the model leaves out, and those that disagree."""

from graphml import chain, edges, node, port, show, sink, source

SAME = "int f(int a) { return a; }"
FIRST = "int f(const int *a) { return a[0]; }"
ADD = "int f(int a, int b) { return a + b; }"


def lanes(function, *ports, count=4):
    return node("p", "ParallelMapSY", *ports, f=function, num_processes=count)


def unzip(label, whole, *pieces):
    names = [f"y{k}" for k in range(len(pieces))]
    show(
        label,
        source(type="int", **whole),
        node("u", "unzipSY", "in", *[f"{name}_out" for name in names]),
        *[sink(name, **piece) for name, piece in zip(names, pieces, strict=True)],
        edges("x>u " + " ".join(f"u.{name}_out>{name}" for name in names)),
    )


# CHECK-LABEL: == expressions: 0
# CHECK: #forsyde.port<"x" shape [4, 5, 12, 1, 2]>
chain(
    "expressions",
    x={"type": "int", "shape": "H-2 W - 2 (H -2) * R, W%H -1+R"},
    sizes="H=6, W = H+1 R=W/2",
)

# CHECK-LABEL: == backwards: 0
# CHECK: forsyde.delaySY "d" {{.*}} : <12xi32>
# CHECK: forsyde.output
chain(
    "backwards",
    node("d", "delaySY", "in out", initial_value=0),
    lanes(FIRST, port("in", array_size=3), "out"),
)

# CHECK-LABEL: == forwards: 0
# CHECK: forsyde.call @f(%arg0) : (tensor<3xi32>) -> i32
chain("forwards", lanes(FIRST, "in out"), x={"shape": "2 6"})

# CHECK-LABEL: == output_shape: 0
# CHECK: #forsyde.port<"y" shape [4, 5, 3]>
chain(
    "output_shape",
    lanes("void f(int a, int *r) {}", "in", port("out", array_size=3), count="4 5"),
    node("d", "delaySY", "in out", initial_value=0),
)

# CHECK-LABEL: == rest: 0
# CHECK: (<9xi32>) -> (<3xi32>, <3xi32>, <3xi32>)
unzip("rest", {"shape": 9}, {}, {"shape": 3}, {})

# CHECK-LABEL: == sum: 0
# CHECK: (<5xi32>) -> (<i32>, <4xi32>)
unzip("sum", {}, {}, {"shape": 4})

# CHECK-LABEL: == empty: 0
# CHECK: forsyde.parallelmapSY "p" [0, 5] {{.*}} (<0xi32>) -> <0xi32>
# CHECK: (tensor<9xi32>) -> i32
# CHECK: forsyde.delaySY "d" {{.*}} : <0xi32>
chain(
    "empty",
    lanes(FIRST, port("in", window="3 3"), "out", count="H 5"),
    node("d", "delaySY", "in out", initial_value=1),
    sizes="H=0",
)

# CHECK-LABEL: == past_32_bits: 0
# CHECK: forsyde.delaySY "d" (%x) initial dense<7> : tensor<4295098369xi32>
chain(
    "past_32_bits",
    node("d", "delaySY", "in out", initial_value=7),
    lanes(SAME, "in out", count="65537 65537"),
)

# f2cc ignores a size on a value, but reads the last array's from the out port.
# CHECK-LABEL: == f2cc_sizes: 0
# CHECK: (i32, tensor<3xi32>) -> i32
show(
    "f2cc_sizes",
    source("a"),
    source("b"),
    sink(),
    node(
        "m",
        "zipWithNSY",
        port("in1", array_size=8),
        "in2",
        port("out", array_size=3),
        f="int f(int a, const int* b) { return a + b[2]; }",
    ),
    edges("a>m.in1 b>m.in2 m>y"),
)

# CHECK-LABEL: == types_differ: 1
# CHECK-NEXT: error: process 'm1', port 'in': type mismatch: this port has 'float', but process 'm0', port 'out' has 'int'
# CHECK-NEXT: note: the other port is here
chain("types_differ", SAME, "float f(float a) { return a; }")

# CHECK-LABEL: == structs_differ: 1
# CHECK-NEXT: error: process 'm1', port 'in': type mismatch: {{.*}} has 'struct S' of another definition
chain(
    "structs_differ",
    "struct S { int i; } f(int a) { return (struct S){a}; }",
    "struct S { float i; }; int f(struct S a) { return a.i; }",
)

# CHECK-LABEL: == type_key_differs: 1
# CHECK-NEXT: error: process 'p', port 'in': type mismatch: the key 'type' says 'uint8_t', but the process needs 'int'
chain("type_key_differs", lanes(SAME, port("in", type="uint8_t"), "out"))

# CHECK-LABEL: == no_type: 1
# CHECK-NEXT: error: process 'x', port 'out': no function settles the type of this signal; give the port a 'type'
chain("no_type")

# CHECK-LABEL: == unknown_type: 1
# CHECK-NEXT: error: process 'x', port 'out': unknown type name 'uint8'
chain("unknown_type", x={"type": "uint8"})

# CHECK-LABEL: == sizes_differ: 1
# CHECK-NEXT: error: process 'p', port 'in': size mismatch: this port has 8 elements (4 lanes of 2), but process 'x', port 'out' has 6 elements
chain("sizes_differ", lanes(FIRST, port("in", array_size=2), "out"), x={"shape": 6})

# CHECK-LABEL: == lane_shape: 1
# CHECK-NEXT: error: process 'p', port 'in': size mismatch: the port's shape has 2 elements, but its process or 'array_size' needs 4 elements
chain("lane_shape", lanes(SAME, port("in", shape=2), "out"))

# CHECK-LABEL: == needs_whole: 1
# CHECK-NEXT: error: {{.*}} has 1 element; the access 'whole' gives every lane the same token
chain("needs_whole", SAME, lanes(SAME, port("in", access="lane"), "out"))

# CHECK-LABEL: == broadcast: 0
# CHECK: forsyde.parallelmapSY "p" [4] {{.*}} [#forsyde.whole]
chain("broadcast", SAME, lanes(SAME, "in out"))

# CHECK-LABEL: == uneven_lanes: 1
# CHECK-NEXT: error: process 'p', port 'in': size mismatch: cannot cut 6 elements evenly among 4 lanes
chain("uneven_lanes", lanes(FIRST, "in out"), x={"shape": 6})

# CHECK-LABEL: == uneven_pieces: 1
# CHECK-NEXT: error: process 'u': size mismatch: cannot cut 5 elements into 2 equal pieces
unzip("uneven_pieces", {"shape": 5}, {}, {})

# CHECK-LABEL: == wrong_sum: 1
# CHECK-NEXT: error: process 'u': size mismatch: the pieces add up to 4 elements, but port 'in' has 5
unzip("wrong_sum", {"shape": 5}, {"shape": 2}, {"shape": 2})

# CHECK-LABEL: == no_size: 1
# CHECK-NEXT: error: process 'm0', port 'in': nothing settles the size of this signal
chain("no_size", FIRST)

# CHECK-LABEL: == declared_size: 1
# CHECK-NEXT: error: process 'm0', port 'in': size mismatch: parameter 'a' declares 4 elements, but gets 3
chain("declared_size", "int f(const int a[4]) { return a[0]; }", x={"shape": 3})

# CHECK-LABEL: == window_by_value: 1
# CHECK-NEXT: error: process 'p', port 'in': the function gets 3 elements or more here, so parameter 'a' must be a pointer
chain("window_by_value", lanes(SAME, port("in", window=3), "out"))

# CHECK-LABEL: == axes_and_shape: 1
# CHECK-NEXT: error: process 'p', port 'in': 'axes' does not fit 'shape'
chain("axes_and_shape", lanes(FIRST, port("in", axes="0 *", shape="2 4"), "out"))

# CHECK-LABEL: == two_stars: 1
# CHECK-NEXT: error: process 'p', port 'in': 'axes' has several '*', so the port needs a 'shape'
chain("two_stars", lanes(FIRST, port("in", axes="* 0 *"), "out"), x={"shape": 16})

# CHECK-LABEL: == rows: 1
# CHECK-NEXT: error: process 'r': size mismatch: reducing the last axis of the shape '2 3' gives 2 elements, but process 'm1', port 'in' has 1
chain("rows", node("r", "reduceSY", "in out", f=ADD), SAME, x={"shape": "2 3"})

# CHECK-LABEL: == empty_rows: 1
# CHECK-NEXT: error: process 'r': cannot reduce rows without elements
chain("empty_rows", node("r", "reduceSY", "in out", f=ADD), x={"shape": "2 0"})

# CHECK-LABEL: == fold_types: 1
# CHECK-NEXT: error: process 'r': the function of a fold has the form 'T f(T, T)'
chain("fold_types", node("r", "reduceSY", "in out", f=ADD.replace("int f", "long f")))

# CHECK-LABEL: == float_indices: 1
# CHECK-NEXT: error: process 's', port 'in1': the indices must be of an integer type, not 'float'
show(
    "float_indices",
    source("a", type="float"),
    source("b"),
    node("s", "scatterSY", "in1 in2 out", f=ADD),
    sink(),
    edges("a>s.in1 b>s.in2 s>y"),
)

# CHECK-LABEL: == too_large: 1
# CHECK-NEXT: error: process 'p', port 'out': the token is over the limit of 2^40 bytes
chain("too_large", lanes(SAME, "in out", count="1048576 1048576"))

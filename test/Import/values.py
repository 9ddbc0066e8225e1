# RUN: %python %s | FileCheck %s --implicit-check-not=warning:
# ruff: noqa: E501
"""Initial values: C initialisers and files."""

import numpy as np
from graphml import FOLDER, edges, node, port, show, sink

PRELUDE = """
#define TAPS {1, 2, 1}
typedef struct { char tag; short pair[2]; } S;
typedef struct { uint8_t r, g; } Pixel;
"""


def constant(label, value, kind="constantSY", **keys):
    process = node("k", kind, port("out", **keys), initial_value=value)
    show(label, process, sink(), edges("k>y"), c_prelude=PRELUDE, sizes="N=3")


# CHECK-LABEL: == expression: 0
# CHECK: dense<-7.500000e-01> : tensor<4xf32>
constant("expression", "-1.0f / 4 * N // everywhere", type="float", shape=4)

# CHECK-LABEL: == padded: 0
# CHECK: dense<[1, 2, 0, 0]> : tensor<4xui8>
constant("padded", "/* taps */ {1, 2}", type="uint8_t", shape=4)

# CHECK-LABEL: == rows: 0
# CHECK: dense<[1, 0, 0, 4, 5, 0]> : tensor<6xi64>
constant("rows", "{{1}, {4, 5}}", type="long", shape="2 3")

# CHECK-LABEL: == flat_rows: 0
# CHECK: dense<[1, 2, 3, 4, 0, 0]> : tensor<6xi64>
constant("flat_rows", "{1, 2, 3, 4}", type="long", shape="2 3")

# CHECK-LABEL: == length: 0
# CHECK: dense<[1, 2, 1]> : tensor<3xi32>
constant("length", "TAPS", type="int")

# CHECK-LABEL: == flags: 0
# CHECK: dense<[true, false, true]> : tensor<3xi1>
constant("flags", "{true, 0, 1}", type="bool")

# CHECK-LABEL: == all_true: 0
# CHECK: dense<true> : tensor<9xi1>
constant("all_true", "true", type="bool", shape=9)

# CHECK-LABEL: == extended: 0
# CHECK: dense<[1.500000e+00, -2.000000e+00]> : tensor<2xf80>
constant("extended", "{1.5L, -2}", type="long double")

# CHECK-LABEL: == negative_zero: 0
# CHECK: dense<-0.000000e+00> : tensor<1xf64>
constant("negative_zero", "-0.0", type="double")

# CHECK-LABEL: == struct: 0
# CHECK: dense<[0, 0, 2, 1, 3, 0]> : tensor<6xi8>
constant("struct", "{.pair = {258, 3}}", type="S")

# CHECK-LABEL: == structs: 0
# CHECK: dense<[1, 2, 3, 0]> : tensor<4xi8>
constant("structs", "{{1, 2}, {3}}", type="Pixel")

# CHECK-LABEL: == zero_structs: 0
# CHECK: dense<0> : tensor<18xi8>
constant("zero_structs", "0", type="S", shape=3)

# CHECK-LABEL: == complex: 0
# CHECK: dense<[0, 0, -128, 63, 0, 0, 0, 64]> : tensor<8xi8>
constant("complex", "1 + 2i", type="float _Complex")

# CHECK-LABEL: == parameter: 0
# CHECK: forsyde.parameter <"k" shape [2, 2]> initial dense<0> : tensor<4xi32>
constant("parameter", "", kind="Parameter", type="int", shape="2 2")

# CHECK-LABEL: == file: 0
# CHECK: forsyde.parameter <"k" shape [2, 3]> initial dense<[0, 2, 4, 1, 3, 5]> : tensor<6xi16>
np.save(FOLDER / "my taps.npy", np.arange(6, dtype=">i2").reshape(3, 2).T)
constant("file", "@my taps.npy", kind="Parameter")

# CHECK-LABEL: == file_of_structs: 0
# CHECK: dense<[0, 1, 2, 3, 4, 5]> : tensor<6xi8> : <3x!forsyde.record<"Pixel"
np.save(FOLDER / "pixels.npy", np.arange(6, dtype="u1").reshape(3, 2))
constant("file_of_structs", "@pixels.npy", type="Pixel")

# CHECK-LABEL: == missing_file: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': {{.*}}absent.npy: {{.*}}No such file
constant("missing_file", "@absent.npy")

# CHECK-LABEL: == file_size: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': {{.*}}my taps.npy: {{.*}}(2, 3)
constant("file_size", "@my taps.npy", shape=4)

# CHECK-LABEL: == too_long: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': the list has 3 elements, but the token has 2
constant("too_long", "TAPS", type="int", shape=2)

# CHECK-LABEL: == list_for_one: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': excess elements in scalar initializer
constant("list_for_one", "{1, 2}", type="int", shape=1)

# CHECK-LABEL: == not_constant: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': initializer element is not a compile-time constant
constant("not_constant", "sin(1)", type="double")

# CHECK-LABEL: == address: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': the value is not a constant number
constant("address", '(long)"text"', type="long")

# CHECK-LABEL: == decimal_comma: 1
# CHECK-NEXT: error: process 'k', key 'initial_value': '1,5' is not one value; write a decimal point as '.', and a list in braces
constant("decimal_comma", "1,5", type="float")

# CHECK-LABEL: == truncated: 0
# CHECK-NEXT: warning: process 'k', key 'initial_value': implicit conversion from 'double' to 'int' changes value from 1.5 to 1
constant("truncated", "1.5", type="int")

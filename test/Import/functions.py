# RUN: %python %s | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:
# ruff: noqa: E501
"""C functions: their forms, their scopes, and which of them are merged."""

from graphml import FOLDER, chain, edges, node, port, show, sink, source

# CHECK-LABEL: == wrapper: 0
# CHECK: module attributes {forsyde.source = "{{.*}}enum { N = 3 };\0Atypedef float real;\0A", forsyde.version = 1 : i64}
# CHECK: llvm.func internal @f(%arg0: !llvm.ptr {llvm.noalias{{.*}}llvm.readonly}, %arg1: !llvm.ptr {llvm.noalias
# CHECK-SAME: forsyde.source = "real f(real a) { return a * N + 1; }"
# CHECK-NOT: {{target_cpu|target_features}}
# CHECK: llvm.fmul %{{[0-9]+}}, %{{[0-9]+}} : f32
# CHECK-NEXT: llvm.fadd %{{[0-9]+}}, %{{[0-9]+}} : f32
# CHECK: forsyde.call @f(%arg0) : (f32) -> f32
chain(
    "wrapper",
    "real f(real a) { return a * N + 1; }",
    sizes="N=3",
    c_prelude="typedef float real;",
)

# CHECK-LABEL: == overflow_wraps: 0
# CHECK: llvm.icmp "ne" %{{.*}} : i32
chain("overflow_wraps", "bool f(int a) { return a + 1 > a; }")

# Every kind of name is the text's own. Each function returns its own number.
# CHECK-LABEL: == scopes: 0
# CHECK: llvm.func internal @f(
# CHECK-NEXT: llvm.mlir.constant(111111 : i32)
# CHECK: llvm.func internal @f_1(
# CHECK-NEXT: llvm.mlir.constant(222222 : i32)
# CHECK: mapSY "m0"
# CHECK: forsyde.call @f(
# CHECK: mapSY "m1"
# CHECK: forsyde.call @f_1(
SCOPED = """
#define ONES @
typedef struct S { enum { TENS = @0 } e; char pad[@00]; struct Inner { int i; } in; } T;
static const int thousands[] = {@000};
int helper(void) { return @0000; }
int f(int a) {
  TYPE late(void);
  return ONES + TENS + sizeof(((T *)0)->pad) + thousands[0] + helper() + late();
}
TYPE late(void) { return @00000; }
"""
chain(
    "scopes",
    SCOPED.replace("@", "1").replace("TYPE", "int"),
    SCOPED.replace("@", "2").replace("TYPE", "long"),
)

# CHECK-LABEL: == locals_end: 0
# CHECK: llvm.mlir.constant(21 : i32)
# CHECK: llvm.mlir.constant(3 : i32)
chain(
    "locals_end",
    "int f(int a) { int k = 1; { int k = 2, N = 10; a = k * N; } return a + k; }",
    "int g(int a) { return N; }",
    sizes="N=3",
)

# CHECK-LABEL: == macros_come_back: 0
# CHECK: llvm.mlir.constant(7 : i32)
# CHECK: llvm.mlir.constant(5 : i32)
chain(
    "macros_come_back",
    "#undef K\n#define K 7\nint f(int a) { return K; }",
    "int f(int a) { return K; }",
    c_prelude="#define K 5",
)

# CHECK-LABEL: == pragmas_end: 0
# CHECK: llvm.func internal @g(
# CHECK-NEXT: llvm.mlir.constant(8.000000e+00 : f32)
# CHECK-NOT: fmuladd
chain(
    "pragmas_end",
    "#pragma pack(1)\n#pragma STDC FP_CONTRACT ON\nfloat f(float a) { return a; }",
    "float g(float a) { return a * a + sizeof(struct { char c; int i; }); }",
)

# A function may share its name with a field, the model or a library function.
# CHECK-LABEL: == gain: 0
# CHECK: forsyde.network @gain(
# CHECK: forsyde.call @gain_1(
# CHECK: forsyde.call @y1(
# CHECK: forsyde.call @memset_1(
chain(
    "gain",
    "#include <math.h>\nfloat gain(P p) { return p.gain * (float)M_PI; }",
    "float y1(float a) { return a + 1; }",
    "static float memset(float a) { return a + 2; }",
    c_prelude="typedef struct { float gain; } P;",
)

# Guarded headers are read once, and others once for each text.
# CHECK-LABEL: == headers: 0
# CHECK: llvm.mlir.constant(31 : i32)
# CHECK: llvm.mlir.constant(32 : i32)
(FOLDER / "once.h").write_text("#pragma once\nstatic int ten(void) { return 10; }\n")
(FOLDER / "open.h").write_text("static int twenty(void) { return 20; }\n")
HEADERS = '#include "once.h"\n#include "open.h"\nint f(int a) { return ten() + twenty()'
chain("headers", HEADERS + " + 1; }", HEADERS + " + 2; }")

# CHECK-LABEL: == function_in_a_file: 0
# CHECK: forsyde.call @declared(
# CHECK: forsyde.call @included(
(FOLDER / "api.h").write_text("#pragma once\nint declared(int);\n")
(FOLDER / "body.c").write_text("int included(int a) { return -a; }\n")
chain(
    "function_in_a_file",
    '#include "api.h"\nint declared(int a) { return a; }',
    '#include "body.c"',
)

# CHECK-LABEL: == no_header: 0
# CHECK: llvm.intr.sqrt(%{{.*}}) : (f32) -> f32
chain("no_header", "inline float f(float a) { return sqrtf(a); }")

# CHECK-LABEL: == feature_macro: 0
# CHECK: llvm.call @exp10f
chain(
    "feature_macro",
    "#define _GNU_SOURCE\n#include <math.h>\nfloat f(float a) { return exp10f(a); }",
)

# CHECK-LABEL: == by_name: 0
# CHECK: llvm.func internal @twice({{.*}}forsyde.source = "twice"
chain("by_name", " twice ", c_prelude="int twice(int a) { return 2 * a; }")

# CHECK-LABEL: == merged: 0
# CHECK: llvm.func internal @f(
# CHECK-NOT: llvm.func internal @g(
# CHECK: mapSY "m0"
# CHECK: forsyde.call @f(
# CHECK: mapSY "m1"
# CHECK: forsyde.call @f(
# CHECK: mapSY "m2"
# CHECK: forsyde.call @h(
chain(
    "merged",
    "static int t[] = {4, 5}; int f(int q) { return t[q & 1] * 3 + 1; }",
    "const int u[] = {4, 5}; int k(int z) { return 3 * u[z & 1]; }"
    "int g(int z) { return 1 + k(z); }",
    "static int t[] = {4, 6}; int h(int q) { return t[q & 1] * 3 + 1; }",
)

# CHECK-LABEL: == other_types_stay_apart: 0
# CHECK: forsyde.call @f(%arg0) : (i32) -> ui32
# CHECK: forsyde.call @f_1(%arg0) : (ui32) -> i32
chain(
    "other_types_stay_apart",
    "unsigned f(int a) { return a + 1; }",
    "int f(unsigned a) { return a + 1; }",
)

# CHECK-LABEL: == pointer_forms: 0
# CHECK: (tensor<2xi32>, tensor<3xi32>, tensor<6xi32>, tensor<5xi32>) -> (i32, tensor<4xf32>)
show(
    "pointer_forms",
    *[source(name) for name in "abc"],
    source("d", shape=5),
    sink("y"),
    sink("z"),
    node(
        "m",
        "mapSY",
        port("in1", array_size=2),
        port("in2", array_size=3),
        "in3 in4 out1 out2",
        f="void f (const int *a, int const b[], const int c[2][3], int *d, int *y, float z[4])"
        "{ *y = a[1] + b[2] + c[1][2] + d[4]; for (int k = 0; k < 4; k++) z[k] = k; }",
    ),
    edges("a>m.in1 b>m.in2 c>m.in3 d>m.in4 m.out1>y m.out2>z"),
)

# CHECK-LABEL: == scalars: 0
# CHECK: forsyde.network @scalars(%x: <i8> {forsyde.port = #forsyde.port<"x" c_type "char">})
# CHECK-SAME: #forsyde.port<"y" c_type "unsigned long long">
# CHECK: (i8) -> i1
# CHECK: (i1) -> ui16
# CHECK: (ui16) -> i32
# CHECK: (i32) -> ui64
chain(
    "scalars",
    "bool f(char a) { return a; }",
    "uint16_t f(_Bool a) { return a; }",
    "enum Sign { MINUS = -1, PLUS } f(unsigned short a) { return a; }",
    "unsigned long long f(const int32_t a) { return a; }",
)

# CHECK-LABEL: == records: 0
# CHECK: forsyde.network @records(%x: <!forsyde.record<"Sample", size 40, align 8,
# CHECK-SAME: [<"tag" : i8 at 0>, <"at" : !forsyde.record<"Point", size 8, align 4, [<"x" : f32 at 0>, <"y" : f32 at 4>]> at 4>,
# CHECK-SAME: <"taps" : tensor<2x3xi16> at 12>, <"z" : !forsyde.record<"complex_double", size 16, align 8, [<"re" : f64 at 0>, <"im" : f64 at 8>]> at 24>]>>
chain(
    "records",
    "struct Point f(Sample s) { s.at.x += s.taps[1][2]; return s.at; }",
    c_prelude="struct Point { float x, y; };"
    "typedef struct { char tag; struct Point at; short taps[2][3]; double _Complex z; } Sample;",
)

# CHECK-LABEL: == two_candidates: 1
# CHECK-NEXT: error: process 'm0': nothing uses 'f' or 'g', so either could be the process function
chain("two_candidates", "int f(int a) { return a; } int g(int a) { return -a; }")

# CHECK-LABEL: == one_fits: 0
# CHECK-NEXT: warning: process 'm0': taking 'f' as the process function, although nothing uses 'g' either
chain("one_fits", "int f(int a) { return a; } int g(void) { return 1; }")

# CHECK-LABEL: == unused_static_helper: 0
# CHECK: forsyde.call @f(
chain(
    "unused_static_helper",
    "static int g(int a) { return -a; } int f(int a) { return a; }",
)

# RUN: %python %s | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:
# ruff: noqa: E501
"""What keeps a function off the GPU, and what does not."""

from graphml import chain, edges, node, show, source

# CHECK-LABEL: == portable: 0
# CHECK-COUNT-6: forsyde.call @
chain(
    "portable",
    "float f(float a) { return sinf(a) + erff(a) + fmodf(a, 3) + (float)pow(a, a); }",
    "int f(float a) { static const int t[] = {3, 1, 4}; return t[(int)a % 3]; }",
    "int f(int a) { static int t[] = {2, 7, 1, 8}; return t[a & 3]; }",
    "int f(int a) { int t[40] = {0}; t[a % 40] = 1; return t[7] + abs(a); }",
    "int f(int a) { volatile int v = a; return (unsigned __int128)v * v >> 64; }",
    "float _Complex f(int a) { float _Complex z = a + 1i; return z * z / (z + 1); }",
)

# CHECK-LABEL: == host: 0
# CHECK-NEXT: remark: function 'wide' runs on the CPU because it uses long double
# CHECK-NEXT: remark: function 'heap' runs on the CPU because it uses the heap
# CHECK-NEXT: remark: function 'fib' runs on the CPU because it is recursive
# CHECK-NEXT: remark: function 'vla' runs on the CPU because it has a variable-length array
# CHECK-NEXT: remark: function 'large' runs on the CPU because it has over 32768 bytes of local arrays
# CHECK-NEXT: remark: function 'pick' runs on the CPU because it {{takes the address of|uses 'table'}}
# CHECK-NEXT: remark: function 'huge' runs on the CPU because it uses integers of over 64 bits
# CHECK-NEXT: remark: function 'length' runs on the CPU because it calls 'strlen', which a GPU lacks
# CHECK-NEXT: remark: function 'checked' runs on the CPU because it uses assert
# CHECK-NEXT: remark: function 'bessel' runs on the CPU because it calls 'jn', which a GPU lacks
# CHECK-COUNT-10: forsyde.call host @
chain(
    "host",
    "int wide(int a) { return a / 3.0L; }",
    "int heap(int a) { int *p = calloc(a, 4); p[a / 2] = 1; a = p[1]; free(p); return a; }",
    "int fib(int a) { return a < 2 ? a : fib(a - 1) + fib(a - 2); }",
    "int vla(int a) { int t[a]; for (int k = 0; k < a; k++) t[k] = k; return t[a / 2]; }",
    "int large(int a) { int t[9000] = {0}; t[a] = 1; return t[a / 2]; }",
    "int up(int a) { return a + 1; } int down(int a) { return a - 1; }"
    "int (*const table[])(int) = {up, down}; int pick(int a) { return table[a & 1](a); }",
    "int huge(int a) { return (float)((__int128)a << (a & 127)); }",
    "int length(int a) { char s[9] = {1, 1, 1}; s[a & 7] = 0; return strlen(s); }",
    "#include <assert.h>\nint checked(int a) { assert(a > 0); return a; }",
    "#include <math.h>\ndouble bessel(int a) { return jn(a, 0.5); }",
)

# CHECK-LABEL: == effects: 0
# CHECK-NEXT: remark: function 'say' runs on the CPU, in order, because it calls 'printf'
# CHECK-NEXT: remark: function 'fence' runs on the CPU, in order, because it has inline assembly
# CHECK-NEXT: remark: function 'dice' runs on the CPU, in order, because it calls 'rand'
# CHECK-COUNT-3: forsyde.call effects @
chain(
    "effects",
    'int say(int a) { printf("%d", a); return a; }',
    'int fence(int a) { __asm__ volatile(""); return a; }',
    "#include <stdlib.h>\nint dice(int a) { return rand() % a; }",
)

# CHECK-LABEL: == own_state: 0
# CHECK-NEXT: remark: function 'sum' runs on the CPU, in order, because it uses the variable 'total', which outlives the call
# CHECK: llvm.mlir.global internal {{.*}}@sum_total(0 : i32)
# CHECK: llvm.mlir.global internal {{.*}}@sum_total_1(0 : i32)
# CHECK: forsyde.call effects @sum(
# CHECK: forsyde.call effects @sum_1(
chain("own_state", *["int sum(int a) { static int total; return total += a; }"] * 2)

# CHECK-LABEL: == own_globals: 0
# CHECK-NEXT: remark: function 'sum' {{.*}} uses the variable 'total'
# CHECK-COUNT-2: llvm.mlir.global internal
chain("own_globals", *["int total; int sum(int a) { return total += a; }"] * 2)

# CHECK-LABEL: == shared_state: 0
# CHECK-NEXT: remark: function 'put' {{.*}} uses the variable 'last'
# CHECK-NEXT: remark: function 'get' {{.*}} uses the variable 'last'
# CHECK: llvm.mlir.global internal
# CHECK-NOT: llvm.mlir.global
chain(
    "shared_state",
    "int put(int a) { return last = a; }",
    "int get(int a) { return last + a; }",
    c_prelude="int last;",
)

# CHECK-LABEL: == sink: 0
# CHECK-NEXT: remark: function 'say' {{.*}} calls 'printf'
# CHECK: forsyde.call effects @say(%arg0) : (i32) -> ()
show(
    "sink",
    source(),
    node("m", "mapSY", "in", f='void say(int a) { printf("%d", a); }'),
    edges("x>m"),
)

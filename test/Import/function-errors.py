# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""C that cannot be a process function."""

from graphml import chain, edges, node, show, sink, source

# CHECK-LABEL: == syntax: 1
# CHECK-NEXT: error: process 'm0': expected ';' after return statement
chain("syntax", "int f(int a) { return a }")

# CHECK-LABEL: == open_brace: 1
# CHECK-NEXT: error: process 'm0': expected '}'
# CHECK-NEXT: note: to match this '{'
chain("open_brace", "int f(int a) { return a;", "int g(int a) { return a; } }")

# CHECK-LABEL: == open_comment: 1
# CHECK-NEXT: error: process 'm0': unterminated /* comment
chain("open_comment", "int f(int a) { return a; } /*")

# CHECK-LABEL: == missing_header: 1
# CHECK-NEXT: error: process 'm0': 'absent.h' file not found
chain("missing_header", '#include "absent.h"\nint f(int a) { return a; }')

# CHECK-LABEL: == private_helper: 1
# CHECK-NEXT: error: process 'm1': call to undeclared function 'f'
chain("private_helper", "int f(int a) { return a; }", "int g(int a) { return f(a); }")

# CHECK-LABEL: == undefined: 1
# CHECK-NEXT: error: 'g' is declared but never defined
chain("undefined", "int g(int); int f(int a) { return g(a); }")

# CHECK-LABEL: == no_return: 0
# CHECK-NEXT: warning: process 'm0': non-void function does not return a value in all control paths
chain("no_return", "int f(int a) { if (a) return 1; }")

# CHECK-LABEL: == library_name: 1
# CHECK-NEXT: error: process 'm0': a library header of the model declares 'round'; choose another name
chain(
    "library_name",
    "double round(double a) { return a; }",
    c_prelude="#include <math.h>",
)

# CHECK-LABEL: == no_function: 1
# CHECK-NEXT: error: process 'm0': expected the definition of a C function
chain("no_function", "int f(int a);")

# CHECK-LABEL: == unknown_name: 1
# CHECK-NEXT: error: process 'm0': c_prelude has no function 'twice'
chain("unknown_name", "twice")

# CHECK-LABEL: == size_in_if: 1
# CHECK-NEXT: error: process 'm0': '#if' cannot see the constant 'N'
chain(
    "size_in_if", "#if N > 2 || OTHER\n#endif\nint f(int a) { return a; }", sizes="N=3"
)

# CHECK-LABEL: == too_many: 1
# CHECK-NEXT: error: process 'm0': function 'f' has 2 parameters, but must take 1 input
chain("too_many", "int f(int a, int b) { return a; }")

# CHECK-LABEL: == too_few: 1
# CHECK-NEXT: error: process 'm0': function 'f' has 1 parameter, but must take 1 input and then 1 output pointer
chain("too_few", "void f(int a) {}")

# CHECK-LABEL: == variadic: 1
# CHECK-NEXT: error: process 'm0': function 'f' must have a fixed number of parameters
chain("variadic", "int f(int a, ...) { return a; }")

# CHECK-LABEL: == one_result: 1
# CHECK-NEXT: error: process 'm': function 'f' returns one value, but 2 outputs are needed
show(
    "one_result",
    source(),
    sink("y"),
    sink("z"),
    node("m", "mapSY", "in out1 out2", f="int f(int a) { return a; }"),
    edges("x>m m.out1>y m.out2>z"),
)

# CHECK-LABEL: == const_output: 1
# CHECK-NEXT: error: process 'm0': parameter 'r' is an output, so it must be a pointer without const
chain("const_output", "void f(int a, const int *r) {}")

# CHECK-LABEL: == pointer: 1
# CHECK-NEXT: error: process 'm0': the return value: a signal cannot carry the pointer 'int *'
chain("pointer", "int *f(int a) { return 0; }")

# CHECK-LABEL: == void_pointer: 1
# CHECK-NEXT: error: process 'm0': parameter 'a': a signal cannot carry the incomplete type 'void'
chain("void_pointer", "int f(const void *a) { return 0; }")

# CHECK-LABEL: == union: 1
# CHECK-NEXT: error: process 'm0': parameter 'a': a signal cannot carry the union 'union U'
chain("union", "union U { int i; }; int f(union U a) { return 0; }")

# CHECK-LABEL: == bit_field: 1
# CHECK-NEXT: error: process 'm0': parameter 'a': a signal cannot carry the bit-field 'b'
chain("bit_field", "struct S { int b : 3; }; int f(struct S a) { return 0; }")

# CHECK-LABEL: == int128: 1
# CHECK-NEXT: error: process 'm0': parameter 'a': a signal cannot carry the type '__int128'
chain("int128", "int f(__int128 a) { return 0; }")

# CHECK-LABEL: == writes_input: 1
# CHECK-NEXT: error: function 'f' may write to its input 'a'
chain("writes_input", "int f(int *a) { return a[1]++; }", x={"shape": 2})

# CHECK-LABEL: == casts_const_away: 1
# CHECK-NEXT: error: function 'f' may write to its input 'a'
chain(
    "casts_const_away",
    "__attribute__((noinline)) void clear(int *p) { memset(p, 0, 40); }"
    "int f(const int *a) { clear((int *)a); return 0; }",
    x={"shape": 10},
)

# CHECK-LABEL: == thread_local: 1
# CHECK-NEXT: error: function 'f' uses a thread-local variable
chain("thread_local", "int f(int a) { static _Thread_local int s; return s += a; }")

# CHECK-LABEL: == intrinsic: 1
# CHECK-NEXT: error: function 'f' depends on one processor's instructions or modes ('llvm.x86.rdtsc')
chain("intrinsic", "int f(int a) { return __builtin_ia32_rdtsc(); }")

# CHECK-LABEL: == constructor: 1
# CHECK-NEXT: error: a model's C cannot have constructors
chain(
    "constructor",
    "int f(int a) { return a; }",
    c_prelude='__attribute__((constructor)) void start(void) { printf("!"); }',
)

# CHECK-LABEL: == erf: 1
# CHECK-NEXT: error: the model cannot be named 'erf', like a library function that it uses
chain("erf", "double f(double a) { return erf(a); }")

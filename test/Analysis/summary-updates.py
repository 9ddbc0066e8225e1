# RUN: %python %s | FileCheck %s
# ruff: noqa: E501
"""Atomic updates in each spelling, and functions that only resemble one."""

from summaries import in_c, in_mlir


def show(label, body, kind="int", prelude=""):
    in_c(label, f"{kind} f({kind} a, {kind} b) {{ {body} }}", 2, prelude)


def show_arith(label, ops, kind="i32"):
    text = f"func.func @f(%a: T, %b: T) -> T {{ {ops}\n return %r : T }}"
    in_mlir(label, text.replace("T", kind), [kind, kind], kind)


# CHECK-COUNT-7: add: <work = 1, code = 1, open = false, reads = [4, 4, 0], update = add>
show("add", "return a + b;")
show("add", "b += a; return b;", "unsigned")
show("add", "return a - -b;")
show("add", "return (long)a + b;")
show(
    "add",
    "return plus(b, a);",
    prelude="__attribute__((noinline)) int plus(int a, int b) { return a + b; }",
)
in_c("add", "void f(int a, int b, int out[1]) { *out = a; *out += b; }", inputs=2)
show_arith("add", "%r = arith.addi %a, %b : T")

# CHECK-COUNT-2: add: <work = 1, code = 1, open = false, reads = [8, 8, 0], update = add>
show("add", "return a + b;", "int64_t")
show_arith("add", "%r = arith.addi %b, %a : T", "i64")

# CHECK-COUNT-2: and: {{.*}} update = and>
# CHECK-COUNT-2: or: {{.*}} update = or>
# CHECK-COUNT-2: xor: {{.*}} update = xor>
for name, sign in [("and", "&"), ("or", "|"), ("xor", "^")]:
    show(name, f"return a {sign} b;")
    show_arith(name, f"%r = arith.{name}i %a, %b : T")

# CHECK-COUNT-6: int <: {{.*}} update = min>
# CHECK-COUNT-6: int >: {{.*}} update = max>
# CHECK-COUNT-6: unsigned <: {{.*}} update = umin>
# CHECK-COUNT-6: unsigned >: {{.*}} update = umax>
for kind, prefix in [("int", "s"), ("unsigned", "u")]:
    for sign, name, test in [("<", "min", "lt"), (">", "max", "gt")]:
        label = f"{kind} {sign}"
        show(label, f"return a {sign} b ? a : b;", kind)
        show(label, f"if (b {sign}= a) return b; return a;", kind)
        body = f"*out = a; if (b {sign} a) *out = b;"
        in_c(label, f"void f({kind} a, {kind} b, {kind} out[1]) {{ {body} }}", inputs=2)
        show_arith(label, f"%r = arith.{name}{prefix}i %a, %b : T")
        compare = f"%c = arith.cmpi {prefix}{test}, %a, %b : T\n"
        show_arith(label, compare + "%r = arith.select %c, %a, %b : T")
        choice = "%r = scf.if %c -> T { scf.yield %a : T } else { scf.yield %b : T }"
        show_arith(label, compare + choice)

# CHECK-NOT: update
# CHECK-COUNT-18: near: <{{.*}}]> {{total|partial}}
# CHECK-NOT: near
show("near", "return a - b;")
show("near", "return a * b;")
show("near", "return a + a;")
show("near", "return a + b + 1;")
show("near", "return a + (short)b;")
show("near", "return a < b ? a : b + 1;")
show("near", "return a + b;", "short")
show("near", "return a + b;", "float")
show("near", "return a + b < a ? ~0u : a + b;", "unsigned")
show("near", "static volatile int calls; ++calls; return a + b;")
# A model defines 0 / 0 as 0, so this is not a + b.
show("near", "return a + b + (b / b - 1);")
show_arith(
    "near",
    "%q = arith.divsi %a, %a : T\n %p = arith.muli %q, %b : T\n %r = arith.addi %a, %p : T",
)
# The result is not always written.
in_c("near", "void f(int a, int b, int out[1]) { if (b) *out = a + b; }", inputs=2)
# The integers are not the whole tokens.
in_c("near", "int f(const int a[2], const int b[2]) { return a[0] + b[0]; }", inputs=2)
in_c("near", "int f(int64_t a, int b) { return a + b; }", inputs=2)
pair = "typedef struct { int key, value; } Pair;"
show("near", "return (Pair){a.key + b.key, a.value};", "Pair", pair)
bits = "typedef union { float f; int i; } Bits;"
show("near", "return (Bits){.i = (Bits){a}.i + (Bits){b}.i}.f;", "float", bits)
in_c("near", "int f(int a, int b, int c) { return a + b; }", inputs=3)

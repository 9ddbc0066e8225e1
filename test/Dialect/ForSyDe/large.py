"""Very long, wide and deep networks need no deep stack, and meet clear limits."""

# RUN: %python %s chain | forsyde-opt --canonicalize | FileCheck %s --check-prefix=CHAIN
# CHAIN: forsyde.mapSY "m1..m100000"
# CHAIN-NOT: forsyde.mapSY

# RUN: %python %s ring | not forsyde-opt 2>&1 | FileCheck %s --check-prefix=RING
# RING: cycle without a delay: m1 -> m2 -> {{.*}} -> m12 -> (99988 more) -> m1

# RUN: %python %s lanes | forsyde-opt --canonicalize \
# RUN:   | FileCheck %s --check-prefix=LANES --implicit-check-not=zipSY
# LANES: forsyde.delaySY "d0"
# LANES-NEXT: forsyde.parallelmapSY "a0" [10000]
# LANES: forsyde.parallelmapSY "b0..c0" [10000]

# RUN: %python %s doubling | not forsyde-opt --forsyde-flatten-instances 2>&1 \
# RUN:   | FileCheck %s --check-prefix=DOUBLING
# DOUBLING: error: instance 'i1' expands network 'n19' to more than 1000000 processes

# RUN: %python %s nesting | not forsyde-opt --forsyde-flatten-instances 2>&1 \
# RUN:   | FileCheck %s --check-prefix=NESTING
# NESTING: error: instance 'i0' nests networks more than 256 deep

import sys


def print_copy(name, source):
    print(f'%{name} = forsyde.mapSY "{name}" (%{source}) : (!s) -> !s {{')
    print("^bb0(%t: i32): forsyde.yield %t : i32 }")


def print_chain(length, source):
    print("forsyde.network @chain(%x: !s) -> !s {")
    for i in range(1, length + 1):
        print_copy(f"m{i}", f"m{i - 1}" if i > 1 else source)
    print(f"forsyde.output %m{length} : !s }}")


def print_lanes(count):
    types = ", ".join(["!s"] * count)
    print(f"!wide = !forsyde.signal<{count}xi32>")
    print("llvm.func @add(!llvm.ptr, !llvm.ptr, !llvm.ptr)")
    print("forsyde.network @lanes(%x: !wide) -> !wide {")
    print(f'%u:{count} = forsyde.unzipSY "u" (%x) : (!wide) -> ({types})')
    for i in range(count):
        print(f'%a{i} = forsyde.mapSY "a{i}" (%u#{i}, %d{i}) : (!s, !s) -> !s {{')
        print("^bb0(%p: i32, %q: i32):")
        print("%r = forsyde.call @add(%p, %q) : (i32, i32) -> i32")
        print("forsyde.yield %r : i32 }")
        print(f'%d{i} = forsyde.delaySY "d{i}" (%a{i})')
        print(f"initial dense<{i}> : tensor<1xi32> : !s")
        print_copy(f"b{i}", f"a{i}")
        print_copy(f"c{i}", f"b{i}")
    inputs = ", ".join(f"%c{i}" for i in range(count))
    print(f'%z = forsyde.zipSY "z" ({inputs}) : ({types}) -> !wide')
    print("forsyde.output %z : !wide }")


def print_hierarchy(depth, copies):
    for level in range(depth + 1):
        print(f"forsyde.network {'private' * (level < depth)} @n{level}() {{")
        for i in range(copies if level else 0):
            print(f'forsyde.instance "i{i}" @n{level - 1}() : () -> ()')
        print("forsyde.output }")


print("!s = !forsyde.signal<i32>")
{
    "chain": lambda: print_chain(100_000, "x"),
    "ring": lambda: print_chain(100_000, "m100000"),
    "lanes": lambda: print_lanes(10_000),
    "doubling": lambda: print_hierarchy(100, 2),
    "nesting": lambda: print_hierarchy(1000, 1),
}[sys.argv[1]]()

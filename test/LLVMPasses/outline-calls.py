"""A run of more than 384 calls, or 2,048 on a GPU, is cut into pieces of 128."""

# RUN: %python %s 2049 | forsyde-llvm-opt -S -passes=forsyde-outline-calls \
# RUN:   | FileCheck %s
# CHECK-LABEL: define void @kernel(
# CHECK-COUNT-16: call void @kernel.piece
# CHECK-NOT: call void @kernel.piece
# CHECK: define internal void @kernel.piece(ptr %x) #[[PIECE:[0-9]+]]
# CHECK-COUNT-128: call void @step(ptr %x)
# CHECK-NEXT: br label
# CHECK: #[[PIECE]] = { noinline }

# RUN: %python %s 385 | forsyde-llvm-opt -S -passes=forsyde-outline-calls \
# RUN:   | FileCheck %s --check-prefix=SHORT
# SHORT-COUNT-3: call void @kernel.piece

# RUN: %python %s 2048 | forsyde-llvm-opt -S -passes=forsyde-outline-calls \
# RUN:   -mtriple=nvptx64-nvidia-cuda \
# RUN:   | FileCheck %s --check-prefix=WHOLE --implicit-check-not=piece
# WHOLE-COUNT-2048: call void @step(ptr %x)

import sys

calls = "call void @step(ptr %x)\n" * int(sys.argv[1])
print(f"""
define internal void @step(ptr %x) {{
  ret void
}}

define void @kernel(ptr %x) {{
  {calls}
  ret void
}}
""")

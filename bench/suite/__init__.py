"""Measures models that are built in Python, beside their rivals.

A suite is a module whose `WORKLOADS` maps names to functions that make a `Workload`.
"""

import sys

from common import BENCH

sys.path.append(str(BENCH.parent / "python"))

"""What the command line tells a suite."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    # The module that declares the workloads.
    suite: str
    on_gpu: bool
    forsyde: str
    nvcc: str
    arch: str
    pass_options: list[str]
    small: bool
    jax: bool
    profile: bool
    build_only: bool
    # The seconds that preparing a workload may take, and timing it; 0 is no limit.
    limit: int

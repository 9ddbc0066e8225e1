"""The sweep with less data."""

from .series import Scale, list_workloads

WORKLOADS = list_workloads(Scale(side=2048, values=2**22, largest_product=1024))

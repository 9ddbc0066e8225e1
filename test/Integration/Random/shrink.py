"""Reduces a failing network to one of which no part can go."""

import dataclasses

from network import Process, connect


def _weigh(process):
    if process.kind == "InPort":
        return 1
    if not process.body:
        return 2 + len(process.outputs)
    # More than its body and the copies that would take the place of its ports.
    return _measure(process.body)[0] + 4 * len(process.inputs + process.outputs)


def _measure(network):
    """What every step must lower, so that shrinking ends."""
    return sum(map(_weigh, network.processes)), len(network.outputs)


def _keep(processes, wanted):
    """The network of just those processes that the wanted tokens depend on."""
    producers = {token: p for p in processes for token in p.outputs}
    needed, waiting = set(), list(wanted)
    while waiting:
        process = producers[waiting.pop()]
        if process not in needed:
            needed.add(process)
            waiting += process.inputs
    return connect([p for p in processes if p in needed], wanted)


def _copy(name, source, target):
    return Process(name, "copySY", [source], [target], lambda: lambda x: [x])


def _as_inputs(process):
    return [
        Process(f"{process.name}_x{k}", "InPort", [], [token])
        for k, token in enumerate(process.outputs)
    ]


def _unwrap(process):
    """The body of a nested graph in its place, to run once."""
    operands, processes = iter(process.inputs), []
    for inner in process.body.processes:
        if inner.name == "iteration":
            inner = dataclasses.replace(inner, name=f"{process.name}_iteration")
        elif inner.kind == "InPort":
            inner = _copy(inner.name, next(operands), *inner.outputs)
        processes.append(inner)
    results = zip(process.body.outputs.values(), process.outputs, strict=True)
    return processes + [
        _copy(f"{process.name}_r{k}", *pair) for k, pair in enumerate(results)
    ]


def _list_candidates(network):
    """Smaller networks, those first that would gain the most."""
    processes, wanted = network.processes, list(network.outputs.values())
    half = len(wanted) // 2
    for part in (wanted[:half], wanted[half:]):
        yield _keep(processes, part)
    for process in processes:
        if process.kind != "InPort":
            yield _keep(processes, process.outputs)
    for k, process in reversed(list(enumerate(processes))):
        before, after = processes[:k], processes[k + 1 :]
        if process.kind != "InPort":
            yield _keep(before + _as_inputs(process) + after, wanted)
        if process.body:
            yield _keep(before + _unwrap(process) + after, wanted)
    for token in wanted:
        yield _keep(processes, [other for other in wanted if other is not token])


def shrink(network, fails):
    """`fails` says whether a network still shows the fault."""
    passed = set()
    while True:
        for candidate in _list_candidates(network):
            if not candidate.outputs or _measure(candidate) >= _measure(network):
                continue
            if (text := str(candidate)) not in passed and fails(candidate):
                network = candidate
                break
            passed.add(text)
        else:
            return network

"""A quick batch of random networks for each of the planner's rules."""

import pytest
from accesses import PADDING
from nests import FOLDS, TERMS, Nests
from rules import RULES, generate_for_rule
from trial import GROUP, Runner, make_trial_for_rule

pytestmark = pytest.mark.unwatched


@pytest.mark.parametrize("way", ["reference", "library"])
@pytest.mark.parametrize("rule", RULES)
def test_networks_agree(forsyde, target, rule, way):
    """These seeds have the same rule in `search.py --rule=each`."""
    first = (list(RULES).index(rule) + len(RULES) * (way == "library")) * GROUP
    trial = make_trial_for_rule(range(first, first + 3), rule, way)
    runner = Runner(forsyde.program, target)
    assert runner.find_fault(trial, way, forsyde.folder) is None


@pytest.mark.parametrize("rule", [name for name in RULES if RULES[name].has_sums])
def test_targets_group_sums_alike(forsyde, target, rule):
    """On the CPU, this compares one call with several."""
    trial = make_trial_for_rule(range(GROUP), rule, "across")
    runner = Runner(forsyde.program, target)
    assert runner.find_fault(trial, "across", forsyde.folder) is None


@pytest.mark.parametrize("first", [0, GROUP, 2 * GROUP])
def test_segments_agree(forsyde, target, first):
    trial = make_trial_for_rule(range(first, first + 3), "feedback", "segmented")
    runner = Runner(forsyde.program, target)
    assert runner.find_fault(trial, "segmented", forsyde.folder) is None


def list_processes(rule):
    networks = (generate_for_rule(seed, rule, True) for seed in range(200))
    return [process for network in networks for process in network.processes]


def test_seeds_reach_every_kind_of_nest_and_window():
    processes = list_processes("windows")
    functions = [process.keys.get("procfun_arg") for process in processes]
    nests = [nest for f in functions if isinstance(f, Nests) for nest in f.nests]
    assert {nest.term for nest in nests} == set(TERMS)
    assert {nest.fold for nest in nests} == set(FOLDS)
    assert {nest.guard for nest in nests} == {None, "data", "counters"}
    assert {nest.exit for nest in nests} == {None, "break", "leave"}
    assert {len(nest.counts) for nest in nests} == {1, 2, 3}
    assert {step for n in nests for _, step, _ in n.a.subscripts} >= {1, -1, 2, -2}
    ports = [keys for process in processes for keys in process.port_keys]
    assert {keys["border"] for keys in ports if "window" in keys} == set(PADDING)


def test_the_ticks_of_a_solver_stop_at_different_rounds():
    """Some stop before the last round, and others of the same loop do not."""

    def varies(network):
        loop = next(p for p in network.processes if p.body)
        if "stop" not in loop.body.outputs:
            return False
        stop = list(loop.body.outputs).index("stop")
        flags = network.simulate(6)[f"{loop.name}_y{stop}"]
        return flags.any() and not flags.all()

    assert any(varies(generate_for_rule(seed, "solvers", True)) for seed in range(30))

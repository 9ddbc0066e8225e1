"""A quick batch of the random networks with rates and views."""

import pytest
from streams import find_fault

pytestmark = pytest.mark.unwatched


@pytest.mark.parametrize("seed", range(8))
def test_networks_agree(forsyde, target, seed):
    assert find_fault(forsyde.program, seed, target, forsyde.folder) is None

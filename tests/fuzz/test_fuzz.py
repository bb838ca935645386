from contextlib import closing
from itertools import islice
from random import Random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_bytes_are_read_or_refused(name):
    with closing(TARGETS[name](Random(0))) as tries:
        assert set(islice(tries, 150 if name == "journal" else 5000)) == {"read", "refused"}

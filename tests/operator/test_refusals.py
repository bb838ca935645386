import pytest

from mrkube.model import JobError
from mrkube.spec import validate
from mrkube_operator.admission import admit
from tests.operator.refusals import (
    ACCEPTED,
    REFUSED_AT_APPLY,
    REFUSED_BY_THE_OPERATOR,
    manifest,
    source,
)


@pytest.mark.parametrize(
    ("check", "case"),
    [
        *(pytest.param(validate, case, id=name) for name, case in REFUSED_AT_APPLY.items()),
        *(pytest.param(admit, case, id=name) for name, case in REFUSED_BY_THE_OPERATOR.items()),
    ],
)
def test_refused(check, case):
    with pytest.raises(JobError) as refusal:
        check(manifest(**case.change))
    assert case.words in refusal.value.message


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(name):
    assert admit(manifest(**ACCEPTED[name])).steps


def test_any_plain_path_needs_a_claim():
    change = source("s3://b/a", "in") | {"output": {"path": "s3://b/out"}, "claimName": None}
    with pytest.raises(JobError, match="claimName is required for the path in"):
        admit(manifest(**change))

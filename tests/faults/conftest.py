import pytest

from tests.faults.cluster import Cluster


@pytest.fixture
def cluster(project):
    return Cluster(project)

import sys

import pytest


@pytest.fixture(autouse=True)
def quick_mrjob(monkeypatch):
    """Most of a short task's time would go to importing setuptools, as a stand-in for distutils."""
    if sys.version_info < (3, 12):
        monkeypatch.setenv("SETUPTOOLS_USE_DISTUTILS", "stdlib")

import importlib.util

import pytest

from tests.wheels import write_wheel

CODE = """
import subprocess, sys
def mapper(path, line):
    import greeting
    inherited = [sys.executable, "-c", "import greeting; print(greeting.TEXT, end='')"]
    yield greeting.TEXT, subprocess.check_output(inherited)
"""


@pytest.mark.parametrize(
    ("requirements", "options"),
    [
        (["--no-index", "--find-links=wheels", "greeting==1.0"], []),
        (["--no-index", "wheels/greeting-1.0-py3-none-any.whl"], ["--sequential"]),
    ],
)
def test_requirements_are_installed_for_the_job_alone(project, requirements, options):
    project.inputs("a\n", "b\n")
    write_wheel(project.folder / "wheels", "greeting", "TEXT = 'hello'")
    project.job(CODE, requirements=requirements)
    project.run(*options).ends()
    assert project.lines() == ["hello\thello"] * 2
    assert importlib.util.find_spec("greeting") is None


def test_a_failed_install_is_explained(project):
    project.inputs("a\n")
    project.job(CODE, requirements=["--no-index", "greeting"], tasks={"maxAttempts": 1})
    assert "No matching distribution found for greeting" in project.run().fails(1)

"""The tests run on the source tree, where a file that the wheel lacks would not be missed."""

import tomllib

from tests.manual.pages import PROJECT

PACKAGE = PROJECT / "runtime/mrkube"
BUILT = (".c", ".pyc", ".so")


def test_every_file_of_the_package_is_packaged():
    setup = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["setuptools"]
    taken = {file for pattern in setup["package-data"]["mrkube"] for file in PACKAGE.glob(pattern)}
    taken |= {PROJECT / source for module in setup["ext-modules"] for source in module["sources"]}
    taken |= {file for init in PACKAGE.rglob("__init__.py") for file in init.parent.glob("*.py")}
    files = {file for file in PACKAGE.rglob("[!.]*") if file.is_file() and file.suffix not in BUILT}
    assert PACKAGE / "py.typed" in files
    assert files - taken == set()

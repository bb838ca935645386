"""The page has every reason, and quotes only what the source says."""

import ast
import re

from mrkube.model import Reason
from tests.manual.pages import PROJECT

ROWS = re.findall(
    r"^\| (`.*?) \| (?:`(.*?)` )?\|",
    (PROJECT / "docs/troubleshooting.md").read_text(),
    re.MULTILINE,
)
# The operator passes these on without naming them.
OF_KUBERNETES = {
    "CreateContainerConfigError",
    "ErrImagePull",
    "FailedCreate",
    "FailedMount",
    "ImagePullBackOff",
    "Unschedulable",
}


def nodes(*folders):
    for folder in folders:
        for file in (PROJECT / folder).rglob("*.py"):
            yield from ast.walk(ast.parse(file.read_text()))


def reasons_of_the_operator():
    for node in nodes("operator"):
        match node:
            case ast.Call(ast.Name("Diagnosis"), [ast.Constant(reason), *_]):
                yield reason
            case ast.Call(ast.Name("_Event"), [_, ast.Constant(reason), *_]):
                yield reason


def test_the_reasons_are_those_that_a_job_can_have():
    listed = {reason for cell, _ in ROWS for reason in re.findall(r"`(\w+)`", cell)}
    assert listed == {*Reason, *reasons_of_the_operator(), *OF_KUBERNETES}


def test_the_messages_are_real():
    texts = [n.value for n in nodes("operator", "runtime") if isinstance(n, ast.Constant)]
    texts += [file.read_text() for file in (PROJECT / "runtime").rglob("*.pxi")]
    source = "\0".join(text for text in texts if isinstance(text, str))
    quoted = [piece.strip() for _, message in ROWS for piece in message.split("…")]
    assert any(quoted)
    assert [piece for piece in quoted if piece not in source] == []

"""What can be checked of every page without running a job."""

import re
import shlex
from pathlib import Path

import click
import pytest
import yaml

from mrkube import manifest
from mrkube.cli.app import app
from mrkube.spec import reference
from mrkube.version import __version__
from mrkube_operator.admission import admit
from tests.manual.pages import PAGES, PROJECT, blocks, tokens
from tests.operator.test_crd import SCHEMA, fields

BLOCKS = list(blocks(*PAGES))
WORDCOUNT = PROJECT / "examples/wordcount.yaml"


def mrkube_calls():
    for block in BLOCKS:
        for script, _ in block.commands():
            for line in script.replace("\\\n", " ").splitlines():
                words = shlex.split(line.partition(" | ")[0], comments=True)
                if words and Path(words[0]).name == "mrkube":
                    yield pytest.param(words[1:], id=block.place)


@pytest.mark.parametrize(
    "block", [block for block in BLOCKS if block.language == "yaml"], ids=lambda block: block.place
)
def test_a_cluster_would_take_each_manifest(block, tmp_path):
    """A part of one is laid over the word count."""
    (file := tmp_path / "job.yaml").write_text(block.text)
    job = manifest.load(file)
    if "apiVersion" not in job:
        part, job = job.get("spec", job), manifest.load(WORDCOUNT)
        job["spec"] |= part
    assert admit(job).steps


def test_the_readmes_job_is_the_one_that_make_runs():
    assert WORDCOUNT.read_text() in (PROJECT / "README.md").read_text()


@pytest.mark.parametrize("words", list(mrkube_calls()))
def test_each_command_parses(words):
    command, arguments = app, words
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.commands[name]
    assert command.make_context(name, arguments).args == []


def test_each_option_that_the_page_of_commands_names_exists():
    named = set(re.findall(r"`(--[a-z-]+)", (PROJECT / "docs/commands.md").read_text()))
    options = {name for each in app.commands.values() for p in each.params for name in p.opts}
    assert named and named <= options


def test_each_make_target_exists():
    named = {
        name
        for page in PAGES
        for name in re.findall(
            r"(?:^|`)make ([a-z-]+)(?:$|`| +#| \w+=)", page.read_text(), re.MULTILINE
        )
    }
    rules = (PROJECT / "Makefile").read_text() + (PROJECT / "deploy/kind.mk").read_text()
    assert named and named <= set(re.findall(r"^([a-z-]+):", rules, re.MULTILINE))


def test_the_files_and_chart_values_in_commands_exist():
    scripts = "\n".join(script for block in BLOCKS for script, _ in block.commands())
    files = re.findall(r" ((?:charts|deploy|examples)/\S+)", scripts)
    assert files and [file for file in files if not (PROJECT / file).exists()] == []
    values = yaml.safe_load((PROJECT / "charts/mrkube/values.yaml").read_text())
    settings = re.findall(r"--set (\w+)\.(\w+)=", scripts)
    assert settings and all(name in values[section] for section, name in settings)


def test_images_and_the_changelog_have_this_version():
    text = "".join(file.read_text() for file in [*PAGES, PROJECT / "deploy/nightly.yaml"])
    assert set(re.findall(r"(?:mrkube:|image\.tag=)(\d[\d.]*\d)", text)) == {__version__}
    assert f"\n## {__version__}\n" in (PROJECT / "CHANGELOG.md").read_text()


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    found = (each.attrs.get("href") or each.attrs.get("src") for each in inline)
    return [link for link in found if link and "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    everywhere = [(page, link) for page in PAGES for link in links(page)]
    for page, link in everywhere:
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), f"{page.name}: {link}"
        assert not anchor or anchor in anchors(target), f"{page.name}: {link}"


def test_the_readme_leads_to_every_page():
    linked = {PROJECT / link for link in links(PROJECT / "README.md")}
    assert set(PAGES) - linked == {PROJECT / "README.md"}


def test_the_path_of_a_record_goes_through_real_modules():
    text = (PROJECT / "docs/architecture.md").read_text()
    named = re.findall(r"`([\w/]+\.(?:py|pxi))`", text)
    assert named
    assert [name for name in named if not any((PROJECT / "runtime").rglob(name))] == []


def test_the_field_reference_is_current_and_has_every_field():
    page = (PROJECT / "docs/fields.md").read_text()
    assert page == reference.render(), "run `make generate`"
    names = {path.rpartition(".")[2] for path, _ in fields(SCHEMA["spec"], "spec")}
    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == names

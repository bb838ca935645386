from pathlib import Path

import pytest

from mrkube.spec import crd

[VERSION] = crd.definition()["spec"]["versions"]
SCHEMA = VERSION["schema"]["openAPIV3Schema"]["properties"]


def fields(schema, path):
    yield path, schema
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield from fields(field, f"{path}.{name}")


def test_the_chart_has_the_current_definition():
    committed = Path(__file__).parents[2] / "charts/mrkube/crds/mapreducejobs.yaml"
    assert committed.read_text() == crd.render(), "run `make generate`"


@pytest.mark.parametrize("part", ["spec", "status"])
def test_kubectl_explain_has_words_for_every_field(part):
    silent = [path for path, field in fields(SCHEMA[part], part) if not field.get("description")]
    assert silent == []


def test_defaults_are_described_and_not_stored():
    workers = SCHEMA["spec"]["properties"]["workers"]
    assert workers["description"].endswith("Default: 2.")
    stored = [path for path, field in fields(SCHEMA["spec"], "spec") if "default" in field]
    assert stored == ["spec.workers"]  # for the scale subresource


def test_the_definition_is_small_enough_for_any_tool():
    assert len(crd.render().encode()) < 50_000


def test_every_column_shows_a_field_of_the_status():
    known = {f".{path}" for path, _ in fields(SCHEMA["status"], "status")}
    shown = {column["jsonPath"] for column in VERSION["additionalPrinterColumns"]}
    assert shown - known == {".metadata.creationTimestamp"}

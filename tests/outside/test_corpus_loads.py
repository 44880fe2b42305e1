"""Real documents load, and the committed specs are what the importer makes of the vendors' documents."""

import runpy
from pathlib import Path

import pytest

from troth._json import pretty_json
from troth.spec import example_flaws, load_document
from troth.spec._loader.load import read_file

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
OPERATIONS = {
    "airflow.yaml": 110,
    "alertmanager.yaml": 9,
    "discord.json": 242,
    "netlify.yaml": 174,
    "oai-petstore-expanded.yaml": 4,
    "oai-tictactoe.yaml": 3,
    "oai-uspto.json": 3,
    "openai.yaml": 148,
    "openfga.json": 24,
    "polaris-catalog": 45,
    "prometheus.yaml": 50,
    "qdrant.json": 69,
    "realworld.yaml": 19,
    "redocly-cafe": 12,
    "service-broker.yaml": 10,
    "swagger-petstore.yaml": 19,
}


@pytest.mark.parametrize(("name", "count"), OPERATIONS.items())
def test_every_operation_loads_with_schemas_that_compile(name, count):
    spec = load_document(str(SHARED / "corpus/specs" / name))
    assert len(spec.operations) == count
    assert [flaw for flaw in spec.flaws + example_flaws(spec) if not flaw.line] == []
    for operation in spec.operations.values():
        replies = [part for response in operation.responses.values() for part in response.content.values()]
        for part in [*operation.parameters, *operation.body.values(), *replies]:
            assert spec.schemas.compile(part.schema, None), part.pointer


@pytest.mark.parametrize("api", ["asktone", "cosmo", "mumo"])
def test_importing_again_gives_the_committed_spec(api):
    strip = runpy.run_path(str(ROOT / "tools/import_spec.py"))["strip"]
    imported = pretty_json(strip(read_file(SHARED / "vendor" / f"{api}.openapi.json")))
    assert imported == (ROOT / "specs" / api / "openapi.json").read_bytes()

import json

import pytest

from troth._errors import TrothError
from troth.spec import load_document


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or JSON values to a file."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


@pytest.fixture
def load(save):
    """Load YAML text, or a document made of the given top-level fields."""

    def load(text=None, version="3.1.0", **fields):
        document = {"swagger" if version == "2.0" else "openapi": version, **fields}
        return load_document(str(save("api.yaml", text or document)))

    return load


@pytest.fixture
def load_operation(load):
    """A spec, and its one operation."""

    def load_operation(path="/a", version="3.2.0", components=None, **fields):
        spec = load(version=version, paths={path: {"post": fields}}, components=components or {})
        return spec, spec.operation(f"POST {path}")

    return load_operation


@pytest.fixture
def refusal(tmp_path):
    """The message with which a load is refused."""

    def refusal(location, *overlays):
        with pytest.raises(TrothError) as caught:
            load_document(str(location), overlays)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal


@pytest.fixture
def flaws(tmp_path):
    return lambda found: [str(flaw).replace(f"{tmp_path}/", "") for flaw in found]

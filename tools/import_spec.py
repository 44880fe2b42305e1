"""Make `specs/<api>/openapi.json` from a vendor's document, keeping its facts and none of its wording.

Usage: python tools/import_spec.py API VENDOR_DOCUMENT
"""

import sys
from pathlib import Path

from troth._errors import TrothError
from troth._json import Json, pretty_json
from troth.spec._loader.load import load_folder, read_file

WORDING = {"description", "summary", "example", "examples", "externalDocs", "contact", "termsOfService"}
# The keys of these objects are names that the vendor chose, and a field may well be called `summary`.
NAMED = {
    *("properties", "patternProperties", "$defs", "mapping", "encoding", "variables", "x-sse-events"),
    *("schemas", "parameters", "requestBodies", "headers", "links", "securitySchemes"),
}
# These hold values, which are kept whole.
VALUES = {"const", "default", "enum", "required"}


def strip(node: Json, parent: str = "") -> Json:
    if isinstance(node, list):
        return [strip(item) for item in node]
    if not isinstance(node, dict):
        return node
    if parent in NAMED:
        return {name: strip(value) for name, value in node.items()}
    if parent == "responses":
        # OpenAPI 3.1 wants a description on every response.
        return {status: {"description": "", **strip(value)} for status, value in node.items()}
    return {
        key: value if key in VALUES else strip(value, key)
        for key, value in node.items()
        if key not in WORDING
    }


def main(api: str, vendor_document: str) -> None:
    folder = Path(__file__).parent.parent / "specs" / api
    document = strip(read_file(Path(vendor_document)))
    folder.mkdir(exist_ok=True)
    (folder / "openapi.json").write_bytes(pretty_json(document))
    # Loading shows at once whether the errata still fit the new version.
    print(f"{folder.name}: {len(load_folder(folder).operations)} operations")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except TrothError as error:
        sys.exit(str(error))

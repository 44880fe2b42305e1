"""The JSON Schema of `report.json`. `python -m troth._reporting.schema` writes the published file anew."""

from pathlib import Path

import msgspec

from troth._json import Json, pretty_json
from troth._reporting.report import FORMAT, Report

PUBLISHED = Path(__file__).parents[1] / "report.schema.json"


def report_schema() -> Json:
    schema = msgspec.json.schema(Report)
    schema["$defs"]["Report"]["properties"]["format"] = {"const": FORMAT}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    PUBLISHED.write_bytes(pretty_json(report_schema()))

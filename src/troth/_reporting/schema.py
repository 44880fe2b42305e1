"""The JSON Schema of `report.json`. `python -m troth._reporting.schema` writes the published file anew."""

from pathlib import Path

import msgspec

from troth._json import Json, pretty
from troth._reporting.report import FORMAT, Report

PUBLISHED = Path(__file__).with_name("report.schema.json")


def report_schema() -> Json:
    schema = msgspec.json.schema(Report)
    schema["$defs"]["Report"]["properties"]["format"] = {"const": FORMAT}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    PUBLISHED.write_bytes(pretty(report_schema()))

"""A row of the table in docs/performance.md."""

from typing import NamedTuple

HEAD = "| Measure | Result |\n|---|---|"


class Row(NamedTuple):
    measure: str
    result: str

    def __str__(self) -> str:
        return f"| {self.measure} | {self.result} |"

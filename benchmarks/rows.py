from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    result: str
    target: str  # at most this
    met: bool

    def __str__(self) -> str:
        return f"| {self.measure} | {self.result} | {self.target} | {'yes' if self.met else '**no**'} |"


HEAD = "| Measure | Result | Target: at most | Met |\n|---|---|---|---|"

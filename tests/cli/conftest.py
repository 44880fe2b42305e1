import json

import pytest

from support.till import make_project


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project")


@pytest.fixture
def verdicts(project):
    def read():
        report = json.loads((project / "reports" / "report.json").read_text())
        return {promise["id"]: promise["verdict"] for promise in report["promises"]}

    return read

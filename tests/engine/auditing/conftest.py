import pytest

from support import kiln
from support.archives import archive
from troth._audit import read_recordings
from troth._runner.judging import judge


@pytest.fixture
def read(tmp_path):
    """The record of a HAR file with these entries."""

    def read(*entries, url=None, api=None, **log):
        file = tmp_path / "traffic.har"
        file.write_text(archive(*entries, **log))
        return read_recordings(api or kiln.api(), [file], url).record

    return read


@pytest.fixture
def audit(read):
    def audit(*entries, **options):
        return {
            each.promise.id: each.result for each in judge(kiln.api(), read(*entries, **options)).verdicts
        }

    return audit

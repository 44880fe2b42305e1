import pytest

from support.zoo import zoo


@pytest.fixture(scope="package")
def api(tmp_path_factory):
    return zoo(tmp_path_factory.mktemp("zoo"))

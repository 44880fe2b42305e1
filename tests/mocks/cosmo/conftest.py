from contextlib import ExitStack

import pytest

from support.cosmo import Cosmo


@pytest.fixture
def open_cosmo(connect):
    with ExitStack() as sockets:
        yield lambda **conditions: Cosmo(*connect("cosmo", **conditions), sockets)


@pytest.fixture
def cosmo(open_cosmo):
    return open_cosmo()

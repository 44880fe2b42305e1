"""What the whole suite shares."""

import os
import signal

import pytest

from troth._cli.process import collect_garbage_seldom


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and commands that tests start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # Or each full collection would walk every module and every test again.
    collect_garbage_seldom()


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    # Many tests wait for a mock or a command, and would leave their core idle meanwhile.
    cores = yield
    return cores if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else cores + 2

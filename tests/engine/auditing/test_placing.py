import pytest

from support.archives import FIRING, entry
from troth._errors import TrothError


def calls(record):
    return [(each.operation, each.request.path) for each in record.exchanges]


@pytest.mark.parametrize(
    "base", ["https://kiln.test", "https://kiln.test/v1", "http://[::1]:81/gateway/kiln/v1"]
)
def test_the_base_is_worked_out_among_other_sites(read, base):
    record = read(entry(f"{base}/firings/1"), entry(f"{base}/whoami", at=1), entry("https://ads.test/whoami"))

    assert calls(record) == [("look", "/firings/1"), ("whoami", "/whoami")]
    assert record.metadata.url == base.removesuffix("/v1")


def test_two_deployments_are_never_mixed(read):
    entries = [entry("https://one.test/firings/1"), entry("https://TWO.test:443/firings/2")]

    with pytest.raises(
        TrothError, match=r"several URLs: https://one.test, https://two.test. Choose one with --url"
    ):
        read(*entries)
    assert calls(read(*entries, url="https://two.test/")) == [("look", "/firings/2")]


def test_a_url_that_the_recording_lacks_is_named_beside_those_it_has(read):
    with pytest.raises(
        TrothError, match=r"no entry calls .* under https://kiln.test/v2. .* go to https://kiln.test\."
    ):
        read(entry(), url="https://kiln.test/v2")


def test_a_sites_own_pages_are_left_out_and_a_url_from_a_reply_is_kept(read):
    html = {"Content-Type": "text/html"}
    record = read(
        entry(body=FIRING | {"ticket": "https://cdn.test/t/1?a=b", "live": "wss://live.test/eu/talk"}),
        entry("https://kiln.test/firings/1", "<p>", told=html, asked={"Sec-Fetch-Dest": "document"}, at=1),
        entry("https://kiln.test/login", sent={"pin": "4711"}, at=2),
        entry("https://cdn.test/t/1?a=b", "<p>", told=html, at=3),
        entry("https://cdn.test/t/2", "<p>", told=html, at=4),
        entry("wss://live.test/eu/talk", None, status=101, at=5),
    )

    assert calls(record) == [("look", "/firings/1"), ("", "/t/1"), ("talk", "/talk")]

import ssl
from urllib.parse import urlsplit

import httpx
import pytest
import trustme

from support.kiln import KEY, client_of, serve, talk
from troth._errors import TrothError
from troth.serving._http.server import bind, tls_context


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://shop.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "shop.example", "Origin": "http://shop.example"},
        {"Host": "127.0.0.1.shop.example"},
        {"Host": "[::1"},
    ],
    ids=str,
)
def test_another_origin_can_neither_steer_nor_read(kiln, headers):
    kiln.fire()
    child = kiln.client.post("/_troth/worlds").json()["path"]
    headers = headers | {"Access-Control-Request-Method": "POST"}
    for method, path in [("POST", "/reset"), ("OPTIONS", "/reset"), ("GET", "/journal"), ("GET", "/")]:
        for world in ("", child):
            reply = kiln.client.request(method, f"{world}/_troth{path}", headers=headers)
            assert reply.status_code == 403
            assert "Access-Control-Allow-Origin" not in reply.headers
    assert len(kiln.world.journal) == 1


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1"])
def test_its_own_origin_can(kiln, host):
    reply = kiln.client.post("/_troth/reset", headers={"Host": host, "Origin": f"http://{host}"})
    assert reply.status_code == 204


def test_off_loopback_and_without_a_token_only_the_mocked_api_answers():
    with serve("0.0.0.0") as url, client_of(url) as client:
        assert client.get("/whoami").status_code == 200
        reply = client.get("/_troth/journal")
    assert reply.status_code == 403
    assert "needs a token" in reply.json()["error"]


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_token_is_needed_wherever_one_is_set(host):
    right = {"Authorization": "Bearer sesame"}
    with serve(host, token="sesame") as url, client_of(url, {}) as client:
        for headers, status in [
            ({}, 401),
            (KEY, 401),
            ({"Authorization": "sesame"}, 401),
            ({"Authorization": "Bearer sésame".encode()}, 401),
            (right, 200),
            (right | {"Host": "mocks.example"}, 200),
            (right | {"Origin": "https://shop.example"}, 403),
        ]:
            assert client.get("/_troth/journal", headers=headers).status_code == status, headers
        assert client.get("/whoami", headers=KEY).status_code == 200


def test_a_port_that_cannot_be_had_is_named(kiln):
    port = urlsplit(kiln.world.url).port
    with pytest.raises(TrothError, match=f"port {port}: Address already in use"):
        bind("127.0.0.1", port)
    with pytest.raises(TrothError, match="port 70000"):
        bind("127.0.0.1", 70_000)


@pytest.fixture
def pem(tmp_path):
    """A certificate and its key as files, and a context that trusts them."""
    authority = trustme.CA()
    leaf, trusting = authority.issue_cert("127.0.0.1"), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trusting)
    leaf.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    leaf.private_key_pem.write_to_path(tmp_path / "key.pem")
    authority.private_key_pem.write_to_path(tmp_path / "other.pem")
    return tmp_path / "cert.pem", tmp_path / "key.pem", trusting


def test_tls_carries_requests_sockets_faults_and_the_control_api(open_kiln, pem):
    *files, trusting = pem
    kiln = open_kiln(tls=tls_context(*files))
    url = kiln.world.url
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        kiln.post()
    with httpx.Client(base_url=url, headers=KEY, verify=trusting, timeout=60) as kiln.client:
        assert url.startswith("https://")
        assert kiln.fire()["ticket"] == f"{url}/ticket"
        with pytest.raises(httpx.TransportError):
            kiln.post("reset")
        assert kiln.client.get("/_troth/journal", headers={"Origin": url}).json()["total"] == 2
    assert talk(url, "hello", ssl=trusting)[0]["heard"] == "hello"


@pytest.mark.parametrize(
    ("key", "cause"),
    [("other.pem", "its own key"), ("cert.pem", "its own key"), ("none.pem", "No such file")],
)
def test_unusable_tls_files_are_named(pem, key, cause):
    with pytest.raises(TrothError, match=f"{key}: .*{cause}"):
        tls_context(pem[0], pem[0].with_name(key))

import httpx
import pytest

from support.judges import judge
from support.kiln import talk
from troth.serving import Event, Reply


def test_a_request_is_routed_with_or_without_the_documents_base_path(kiln):
    firing = kiln.fire()
    assert kiln.client.get(f"/v1/firings/{firing['id']}").json() == firing
    assert kiln.client.get(f"/firings/{firing['id']}").json() == firing
    for entry in kiln.world.journal:
        judge(kiln.world.api.spec, entry)


def test_unknown_paths_and_methods_are_refused_in_the_apis_shape(kiln):
    missing, wrong = kiln.client.get("/pots"), kiln.client.delete("/firings")
    assert (missing.status_code, missing.json()["error"]) == (404, "not_found")
    assert (wrong.status_code, wrong.json()["error"]) == (405, "method_not_allowed")
    assert wrong.headers["Allow"] == "POST"


@pytest.mark.parametrize(
    ("authorization", "query", "status"),
    [
        ("Bearer kiln_test", "", 404),
        ("bearer kiln_other", "", 404),
        ("", "api_key=kiln_test", 404),
        ("", "", 401),
        ("Bearer", "", 401),
        ("Basic kiln_test", "", 401),
        ("Bearer kiln_unknown", "api_key=unknown", 401),
    ],
)
def test_any_one_security_scheme_lets_a_caller_in(kiln, authorization, query, status):
    assert (
        kiln.client.get(f"/firings/x?{query}", headers={"Authorization": authorization}).status_code == status
    )


def test_an_optional_credential_may_be_missing_and_may_not_be_wrong(kiln):
    assert kiln.client.get("/whoami").json() == {"name": "test"}
    assert kiln.client.get("/whoami", headers={"Authorization": "Bearer wrong"}).status_code == 401
    del kiln.client.headers["Authorization"]
    assert kiln.client.get("/whoami").json() == {"name": None}


def test_the_key_is_tested_first_then_faults_then_the_body(kiln):
    assert kiln.post(name="").json()["message"].startswith("body.name: ")
    assert kiln.post("no-fuel", name="").json()["error"] == "no_fuel"
    del kiln.client.headers["Authorization"]
    assert kiln.post("no-fuel", name="").status_code == 401
    assert kiln.world.account()["fuel"] == 10_000


def test_a_page_needs_no_key_and_is_kept_out_of_the_control_apis_origin(kiln):
    ticket = kiln.client.get(kiln.fire()["ticket"], headers={"Authorization": ""})
    assert ticket.text.startswith("<h1>Ticket</h1>")
    assert ticket.headers["Content-Security-Policy"] == "sandbox"


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (lambda call, _: Reply(200, {"state": "hot"}), "body.id: is required"),
        (lambda call, _: Reply(202, {}), "202 is not one of"),
        (lambda call, _: Reply(200, "hot", media_type="text/plain"), "text/plain is not one of"),
        (lambda call, _: 1 / 0, "division by zero"),
    ],
)
def test_a_mocks_own_bug_is_a_logged_500_that_names_it(open_kiln, caplog, handler, cause):
    reply = open_kiln(handlers={"look": handler}).client.get("/firings/x")
    assert reply.status_code == 500
    assert cause in reply.json()["message"]
    assert cause in caplog.text
    caplog.clear()


def test_a_frame_that_breaks_the_spec_never_leaves(open_kiln, caplog):
    async def events():
        yield Event("firing", {"state": "molten"})

    kiln = open_kiln(handlers={"watch": lambda call, _: Reply.stream(events())})
    with pytest.raises(httpx.RemoteProtocolError):
        kiln.client.get("/firings/x/events")
    assert kiln.world.journal[-1].body == b""
    assert "breaks the spec" in caplog.text
    caplog.clear()


def test_a_message_that_breaks_the_spec_never_leaves(open_kiln, caplog):
    kiln = open_kiln(
        handlers={"talk": lambda call, _: Reply.socket(lambda socket: socket.send({"heard": 1}))}
    )
    assert talk(kiln.world.url, "hello") == []
    assert "breaks the spec" in caplog.text
    caplog.clear()


def test_middleware_stands_outside_the_check_so_that_it_can_seed_a_defect(open_kiln):
    async def molten(call, proceed):
        reply = await proceed(call)
        reply.body["state"] = "molten"
        return reply

    assert open_kiln(molten).fire()["state"] == "molten"
    assert open_kiln().fire()["state"] == "loading"


def test_a_socket_route_refuses_a_plain_request_in_the_apis_shape(kiln):
    reply = kiln.client.get("/talk")
    assert (reply.status_code, reply.json()["error"]) == (400, "bad_request")


def test_any_web_page_may_call_the_mocked_api(kiln):
    origin = {"Origin": "http://localhost:5173"}
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = kiln.client.options("/firings", headers=origin | asks)
    assert (preflight.status_code, preflight.headers["Access-Control-Allow-Headers"]) == (
        204,
        "authorization",
    )
    assert (
        kiln.client.get("/whoami", headers=origin).headers["Access-Control-Allow-Origin"] == origin["Origin"]
    )


def test_a_socket_agrees_on_its_subprotocol_and_logs_none_of_the_others(open_kiln, caplog):
    async def echo(connection):
        await connection.send({"heard": await connection.receive()})

    kiln = open_kiln(handlers={"talk": lambda call, _: Reply.socket(echo, "glaze")})
    assert talk(kiln.world.url, "hello", protocols=["secret", "glaze"]) == [{"heard": "hello"}]
    assert kiln.world.journal[0].headers == {"Sec-WebSocket-Protocol": "glaze"}
    assert "secret" not in caplog.text

"""What counts as a secret, and what must stay readable."""

import json

import pytest

from support.documents import obj, op, write_document
from troth.history import Exchange
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor
from troth.history._secret_names import Secrecy, secrecy_by_words, secret_names
from troth.spec import Request, load_document

SECRET = "q7Zr-plum-0042"
SECRET_NAMES = """api_token authToken APITOKEN X-Api-Token secretKey secretAccessKey Password password2
user[password] password_confirmation db.passwd smtp_pass apikey api-key X-Functions-Key private_key_pem
client_secret recovery_codes otp cardPin SESSION_COOKIE credentials tokenValue page_access_token"""
PLAIN_NAMES = """token_type token_id tokenExpiresAt next_page_token nextToken continuationToken
Idempotency-Key public_key sort_key max_tokens has_password password_changed_at key_prefix author shipping
passenger session_id keywords secretary Access-Control-Allow-Credentials WWW-Authenticate api_key_last4"""


def hidden(text, names=()):
    redactor = Redactor(names)
    return redactor.hide(redactor.scanner(secret_names(redactor.names)).scan(text.encode())).decode()


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_name_is_secret_by_its_words(name):
    assert secrecy_by_words(name) >= Secrecy.TEXT


@pytest.mark.parametrize("name", PLAIN_NAMES.split())
def test_a_name_that_only_resembles_one_is_not(name):
    assert secrecy_by_words(name) is Secrecy.NONE


@pytest.mark.parametrize(
    "text",
    [
        '{"token": {"value": "%s", "type": "plain"}}',
        '{"secrets": {"STRIPE": "%s"}, "n": "plain"}',
        '[{"name": "DB_PASSWORD", "value": "%s"}, {"name": "MODE", "value": "plain"}]',
        '{"n": "plain", "pass\\u0077ord": "%s"}',
        '{"n": "plain", "password": "%s',
        '{"stripe_key": "%s", "key": "plain"}',
        '{"trace": "plain\\nX-Api-Key: %s\\n"}',
        '{"xml": "\\u003cpassword\\u003e%s\\u003c/password\\u003e plain"}',
        '{"url": "postgres:\\/\\/app:%s@db\\/plain"}',
        "{'password': '%s', 'n': 'plain'}",
        "plain: bad token: %s",
        'plain: token "%s" has expired',
        "plain: Invalid API key provided: %s.",
        "plain join --token %s",
        "n: plain\npassword: >-\n  %s\n",
        "<entry key='smtp.password'>%s</entry><n>plain</n>",
        "<input type=password value='%s'>plain",
        '[["Authorization", "Token %s"], ["n", "plain"]]',
        '{"access": "%s", "refresh": "plain"}',
        "Server=plain;Password=%s;User Id=sa",
        "/plain?next=%%2Fback%%3Faccess_token%%3D%s",
        "<a:Password Type='x'><![CDATA[%s]]></a:Password><n>plain</n>",
        "<token>\n  <value>%s</value>\n</token><n>plain</n>",
        "<Name>password</Name><Value>%s</Value><n>plain</n>",
        '<input type="hidden" name="csrf_token" value="%s"><input name="n" value="plain">',
        "n: plain\ndb:\n  password: %s\n",
        'note,API Key,n\r\n"a,\n""b""",%s,plain\r\n',
        '\ufeff"n";"password"\nplain;x\nplain;"%s"',
        '{"Name": "plain", "Type": "SecureString", "Value": "%s"}',
        '{"n": "plain", "activation_code": "%s"}',
        '[{"value": "%s", "key": "API_TOKEN"}, {"value": "plain", "key": "MODE"}]',
        '{"key": "plain", "value": "%s", "sensitive": true}',
        '{"args": ["serve", "--password", "%s", "plain"]}',
        '{"headers": [["X-Api-Key", "%s"], ["Accept", "plain"]]}',
        '{"kty": "EC", "x": "plain", "d": "%s"}',
        '{"ParameterKey": "DbPassword", "ParameterValue": "%s", "n": "plain"}',
        '{"field": "api_token", "old_value": null, "new_value": "%s", "by": "plain"}',
        '[{"op": "replace", "path": "/password", "value": "%s"}, {"path": "/n", "value": "plain"}]',
        '{"value": "%s", "type": "secret", "n": "plain"}',
        "env:\n  - name: API_TOKEN\n    value: %s\n  - name: MODE\n    value: plain\n",
        'Parameters: {"password"=>"%s", "n"=>"plain"}',
        "https://%s-more@plain.invalid/a.git",
        "root:%s@tcp(plain:3306)/db",
        "https://plain.invalid/invite/%s",
        '{"routing_key": "%s", "keyMaterial": "x", "n": "plain"}',
        "curl -u plain:%s https://a.invalid",
        '<input value="%s" name="csrf_token"><input value="plain" name="n">',
        "<tr><td>SECRET_KEY</td><td class='code'><pre>&#x27;%s&#x27;</pre></td></tr> plain",
        '<script>start({apiKey:"%s",mode:"plain"})</script>',
    ],
)
def test_a_secret_is_found_in_any_format(text):
    shown = hidden(text % SECRET)

    assert SECRET not in shown
    assert "plain" in shown


@pytest.mark.parametrize(
    "secret",
    [
        "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIBOgIBAAJBAKj34GkxFhD9\n-----END RSA PRIVATE KEY-----",
        "ghp" + "_0123456789abcdefghijABCDEFGHIJ012345",
        "sk_" + "live_0123456789abcdefghijABCD",
        "AKIA" + "0123456789ABCDEF",
        "$2b$12$" + "0123456789abcdefghijABCDEFGHIJ0123456789abcdefghijABC",
    ],
)
def test_a_well_known_shape_needs_no_name(secret):
    note = json.loads(hidden(json.dumps({"note": f"use {secret} here"})))["note"]

    assert note.startswith("use redacted-") and note.endswith(" here") and len(note.split()) == 3


@pytest.mark.parametrize(
    "text",
    [
        '{"token": null, "secret": true, "password": "", "tokens": 5120, "key": "PROJ-1"}',
        '{"password": "********"}',
        '{"required": ["password", "username"]}',
        '{"errors": {"password": ["This field is required."]}}',
        '{"link": "/login?token=", "next": "/home"}',
        '{"message": "Missing token: please log in to use task-management-and-planning"}',
    ],
)
def test_what_is_no_secret_stays_as_it_is(text):
    assert hidden(text) == text


def test_a_short_or_numeric_secret_is_hidden_under_its_name_alone():
    shown = json.loads(hidden('{"pin": 4921, "password": "abc", "count": 4921, "name": "abc"}'))

    assert [str(value).startswith("redacted-") for value in shown.values()] == [True, True, False, False]


def test_a_short_secret_that_is_no_word_is_hidden_wherever_it_stands_alone():
    shown = hidden('{"password": "hunter2", "error": "hunter2 is weak", "name": "hunter22"}')

    assert shown.count("hunter2") == 1 and "hunter22" in shown


def test_the_users_names_count_in_any_spelling():
    assert SECRET not in hidden(f'{{"TaxNumber": "{SECRET}"}}', ["tax_number"])
    assert SECRET not in hidden(f"user%5Btax-number%5D={SECRET}", ["tax_number"])


def test_a_name_that_the_document_uses_both_ways_is_secret_only_where_it_says_so():
    def takes(**properties):
        content = {"application/json": {"schema": {"type": "object", "properties": properties}}}
        return {"post": {"requestBody": {"content": content}, "responses": {"204": {"description": ""}}}}

    text, unread = {"type": "string"}, {"type": "string", "writeOnly": True}
    paths = {
        "/vault": takes(value={"$ref": "#/components/schemas/Word"}, answer=unread, owner_id=unread),
        "/notes": takes(value=text),
    }
    components = {"schemas": {"Word": text | {"format": "password"}}}
    spec = load_document(
        {"openapi": "3.1.0", "info": {"title": "", "version": "1"}, "paths": paths, "components": components}
    )

    def secrets_of(operation):
        names = secret_names(frozenset(), spec, spec.operation(operation))
        return [name for name in ("value", "answer", "owner_id") if names.of_field(name)]

    assert secrets_of("POST /vault") == ["value", "answer"]
    assert secrets_of("POST /notes") == ["answer"]


def test_a_secret_goes_back_into_json_as_json():
    redactor = Redactor()
    alias = redactor.conceal('two\nlines "quoted"')

    assert json.loads(redactor.reveal(json.dumps([alias]).encode())) == ['two\nlines "quoted"']


def test_a_renewed_key_keeps_its_alias():
    redactor = Redactor()
    alias = redactor.add("first-key-1", "key")
    redactor.renew(alias, "second-key-2")

    assert redactor.hide_text("first-key-1 second-key-2") == f"{alias} {alias}"
    assert redactor.reveal_text(alias) == "second-key-2"


@pytest.mark.parametrize(
    ("path", "is_hidden"), [("/api-keys", True), ("/me/token", True), ("/colours", False)]
)
@pytest.mark.parametrize("body", ['[{"name": "ci", "value": "%s"}]', '"%s"', "%s\n"])
def test_a_route_may_be_all_that_names_a_secret(tmp_path, path, body, is_hidden):
    spec = load_document(write_document(tmp_path, {f"GET {path}": op()}))
    raw = Exchange(
        url=path, request=Request("GET", path), status=200, body=(body % SECRET).encode(), started=0, ended=1
    )

    assert (SECRET.encode() not in Recorder(spec, Redactor()).record(raw).body) == is_hidden


@pytest.mark.parametrize(
    ("path", "headers", "is_hidden"),
    [
        ("/auth/login", {}, True),
        ("/users/sign_in", {}, True),
        ("/talks", {"x-session-id": SECRET}, True),
        ("/talks", {"x-acme-session": SECRET}, True),
        ("/talks", {}, False),
        ("/authors", {}, False),
    ],
)
def test_a_sessions_id_is_secret_where_it_lets_somebody_in(tmp_path, path, headers, is_hidden):
    spec = load_document(write_document(tmp_path, {f"GET {path}": op()}))
    request, body = Request("GET", path, headers=headers), json.dumps({"sessionId": SECRET}).encode()
    raw = Exchange(url=path, request=request, status=200, body=body, started=0, ended=1)

    assert (SECRET.encode() not in Recorder(spec, Redactor()).record(raw).body) == is_hidden


@pytest.mark.parametrize(("said", "is_hidden"), [("Your secret key.", True), ("The API key ID.", False)])
def test_a_description_may_be_all_that_names_a_secret(tmp_path, said, is_hidden):
    spec = load_document(write_document(tmp_path, {"GET /me": op(obj(v={"description": said}))}))
    body = json.dumps({"v": SECRET}).encode()
    raw = Exchange(url="/me", request=Request("GET", "/me"), status=200, body=body, started=0, ended=1)

    assert (SECRET.encode() not in Recorder(spec, Redactor()).record(raw).body) == is_hidden

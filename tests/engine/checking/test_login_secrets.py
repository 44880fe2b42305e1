"""What only the login sees is hidden too."""

from aiohttp import web

from troth._reporting.commands import check_command

REFRESH = "r3fresh-0123456789"


def test_a_refresh_token_is_hidden_where_a_server_echoes_it(shop):
    async def answer(request):
        issued = {"access_token": "issued-0123456789", "refresh_token": REFRESH}
        return web.json_response(issued if request.path == "/token" else {"note": REFRESH})

    server = shop.serve(answer)
    login = {"keys": {}, "logins": {"key": "ann:s3cret-word"}, "token_url": f"{server.url}/token"}

    shop.check(server, lambda run: run.call("list"), **login)

    assert {each.get("note")[:9] for each in shop.checked.record.exchanges} == {"redacted-"}


def test_a_printed_command_leaves_out_the_query_of_the_token_url():
    command = check_command(["troth", "check", "--token-url", "https://a.invalid/token?key=s3cret"])

    assert str(command) == 'troth check --token-url "https://a.invalid/token?$TROTH_TOKEN_QUERY"'

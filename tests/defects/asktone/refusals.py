from dataclasses import replace

from troth.serving import Event, RateWindow, Reply

from .seeds import asked, defects, misreading


@misreading("invalid-input-refused")
def long_prompt_cut_short(body):
    if isinstance(body.get("prompt"), str):
        body["prompt"] = body["prompt"][:100_000]


@misreading("valid-input-accepted")
def board_required(body):
    body.setdefault("models", [])


@defects.middleware("auth-enforced")
async def keyless_call_served(call, proceed):
    headers = {"authorization": "Bearer tone_live_test", **call.request.headers}
    call.request = replace(call.request, headers=headers)
    return await proceed(call)


@misreading("prompt-bounds")
def prompt_measured_in_bytes(body):
    if len(str(body.get("prompt")).encode()) > 100_000:
        body["prompt"] = ""


@misreading("prompt-bounds")
def empty_prompt_let_through(body):
    body["prompt"] = body.get("prompt") or "?"


@misreading("bad-board-refused")
def council_taken_as_synthesis(body):
    if body.get("mode") == "council":
        del body["mode"]


@misreading("bad-board-refused")
def fourth_id_dropped(body):
    if isinstance(body.get("models"), list):
        del body["models"][3:]


@defects.middleware("bad-board-refused")
async def refusal_sent_as_a_frame(call, proceed):
    async def frames():
        yield Event("error", {"type": "error", "code": "internal", "message": "Bad request."})

    reply = await proceed(call)
    return Reply.stream(frames()) if reply.status == 400 and asked(call).get("stream") else reply


@defects.rewrite("code-fits-status", status=402)
def no_credits_called_forbidden(body, call):
    body["error"]["code"] = "forbidden"


@defects.rewrite("extras-only-where-due", status=403)
def options_for_a_blocked_account(body, call):
    body["error"]["options"] = ["upgrade"]


@defects.rewrite("extras-only-where-due", status=409)
def retry_after_on_a_conflict(body, call):
    body["error"]["retryAfter"] = 1


@defects.rewrite("bad-keys-look-alike", status=401)
def message_names_the_missing_key(body, call):
    if "authorization" not in call.request.headers:
        body["error"]["message"] = "No key was sent."


@defects.middleware("bad-keys-look-alike")
async def malformed_key_is_invalid(call, proceed):
    if not call.request.headers.get("authorization", "Bearer ").startswith("Bearer "):
        return Reply(400, {"error": {"code": "invalid", "message": "That is no bearer token."}})
    return await proceed(call)


@defects.patch("blocked-account", "service.AskTone.admit")
def block_ignored(original):
    return lambda *_: None


@defects.patch("blocked-account", "service.AskTone.admit")
def every_account_is_blocked(original):
    def admit(mock, call, account):
        raise mock.usual_refusal(call, 403)

    return admit


def allowing(extra):
    class Window(RateWindow):
        def used(self, now):
            return super().used(now) - extra

        def wait(self, now, limit):
            return 60

    return Window


@defects.patch("rate-window", "account.RateWindow")
def thirty_first_call_admitted(original):
    return allowing(1)


@defects.patch("rate-window", "account.RateWindow")
def thirtieth_call_refused(original):
    return allowing(-1)


@defects.patch("rate-window", "account.RateWindow")
def window_restarts_and_does_not_slide(original):
    class Window(original):
        def used(self, now):
            if self._calls and self._calls[0] + 60 <= now:
                self._calls.clear()
            return len(self._calls)

    return Window


@defects.patch("rate-window", "service.AskTone.new_key")
def window_shared_by_an_accounts_keys(new_key):
    def sharing(mock, account):
        key = new_key(mock, account)
        key.window = vars(account).setdefault("window", key.window)
        return key

    return sharing


@defects.rewrite("retry-after-is-enough", status=429)
def retry_after_always_one(body, call):
    body["error"]["retryAfter"] = 1

"""Defects in what a start accepts and leaves behind."""

from .seeds import (
    GET,
    STARTS,
    answering,
    code_of,
    defects,
    instead,
    leave_a_session,
    misreading,
    refusal,
    session_of,
)


@defects.rewrite("start-reads-back", GET)
def a_running_session_has_an_end(body, call):
    body.setdefault("ended_at", 0)


@answering("start-reads-back", GET)
def the_record_is_written_at_the_end(reply, call):
    return reply.status == 200 and session_of(call).active(call.now) and refusal(404, "session_not_found")


@instead("provider-reads-back", "agent.choose_model")
def grok_falls_back_to_gemini(original, call, settings, asked):
    chosen = original(call, settings, asked)
    return original(call, settings, None) if chosen[0] == "grok" else chosen


@misreading("reserved-tools-refused", *STARTS)
def a_server_tool_is_dropped(body):
    body["agent"]["tools"] = [tool for tool in body["agent"]["tools"] if tool["kind"] != "server"]


@defects.rewrite("reserved-tools-refused", *STARTS, status=422)
def the_refusal_has_no_code(body, call):
    body["error"].pop("code", None)


@misreading("malformed-tools-refused", *STARTS)
def the_last_of_two_names_wins(body):
    body["agent"]["tools"] = list({tool["name"]: tool for tool in body["agent"]["tools"]}.values())


@instead("malformed-tools-refused", "agent.declared_tools")
def no_name_is_reserved(original, call, tools):
    return original(call, [tool for tool in tools if not tool.get("name", "").startswith("cosmo")])


@misreading("malformed-tools-refused", *STARTS)
def only_the_top_of_a_schema_is_read(body):
    for tool in body["agent"]["tools"]:
        tool["parameters"].pop("properties")


@misreading("detector-fits-provider", *STARTS)
def grok_downgrades_the_detector(body):
    if body["agent"]["model"]["provider"] == "grok":
        del body["agent"]["model"]["turn_detection"]


@misreading("knobs-fit-detector", *STARTS)
def a_knob_of_zero_counts_as_unset(body):
    body["agent"]["model"] = {name: value for name, value in body["agent"]["model"].items() if value != 0}


@misreading("knobs-fit-detector", *STARTS)
def eagerness_is_ignored(body):
    del body["agent"]["model"]["eagerness"]


@misreading("model-fits-provider", *STARTS)
def a_model_id_is_not_read(body):
    del body["agent"]["model"]["model_id"]


@instead("model-fits-provider", "agent.choose_model")
def an_unknown_model_runs_the_default(original, call, settings, asked):
    return original(call, settings, None if isinstance(asked, str) else asked)


@misreading("delegation-excludes-tools", *STARTS)
def cosmo_delegation_drops_the_tools(body):
    if body["agent"]["model"]["delegation"] == "cosmo":
        del body["agent"]["tools"]


@misreading("instructions-cap", *STARTS)
def long_instructions_are_cut(body):
    body["agent"]["instructions"] = body["agent"]["instructions"][:131_072]


@answering("instructions-cap", *STARTS)
def the_cap_counts_bytes(reply, call):
    return len(call.request.body) > 200_000 and refusal(422, "instructions_too_long")


@misreading("say-text-or-prompt", *STARTS)
def the_text_wins(body):
    for hook in body["agent"]["hooks"]:
        if "text" in hook["action"]:
            del hook["action"]["prompt"]


@misreading("unknown-agent-refused", *STARTS)
def an_unknown_agent_runs_the_default(body):
    if not body["agent"]["name"].endswith("-agent"):
        del body["agent"]


@misreading("unknown-agent-refused", *STARTS)
def agents_are_found_in_any_workspace(body):
    if body["agent"]["name"] == "other-agent":
        body["agent"]["name"] = "support-agent"


@misreading("capabilities-match-start", *STARTS)
def the_mini_tier_has_no_gate(body):
    if body["agent"]["model"]["provider"] == "openai_mini":
        del body["agent"]["model"]


@misreading("unknown-sdk-accepted", *STARTS)
def the_floor_holds_for_every_sdk(body):
    body["sdk"]["name"] = "cosmo-ai-sdk"


@instead("unknown-sdk-accepted", "agent.check_version")
def there_is_no_floor(original, call, settings):
    return None


@answering("refusal-starts-nothing", *STARTS)
def the_row_is_written_before_the_agent_is_found(reply, call):
    if code_of(reply) == "unknown_agent":
        leave_a_session(call)


@misreading("capabilities-match-start", *STARTS)
def the_mini_tier_is_offered_but_not_set_up(body):
    if body["agent"]["model"] == {"provider": "openai_mini"}:
        body["agent"]["model"] = "not-set-up"

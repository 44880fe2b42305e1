import pytest


def texts(round):
    return {response["model"]: response["text"] for response in round["responses"]}


@pytest.mark.parametrize(("variants", "prompt"), [((), "Why?"), (("prompt-as-authored",), " Why?\n")])
def test_a_request_reads_back(open_mumo, variants, prompt):
    mumo = open_mumo(*variants)
    panel, names = ["kimi-k2.5", "gpt-5.4"], {"moderator_name": "Chair", "application": "Planner"}
    shown = mumo.session(mumo.start(prompt=" Why?\n", models=panel, **names))
    assert (
        shown.items() >= (names | {"initial_prompt": prompt, "active_models": panel, "source": "api"}).items()
    )
    assert (shown["rounds"][0]["prompt"], list(shown["model_metadata"])) == (prompt, panel)


def test_consent_only_narrows(mumo):
    for account in (True, False):
        mumo.stage(improvement_consent=account)
        for asked in ({}, {"improvement_consent": True}, {"improvement_consent": False}):
            consent = mumo.session(mumo.start(**asked))["improvement_consent"]
            requested = asked.get("improvement_consent")
            assert (consent["enabled"], consent["requested"]) == (
                account and requested is not False,
                requested,
            )


def test_answers_reflect_the_prompt_and_follow_the_seed(open_mumo):
    first, again, other = (texts(m.round(m.ended())) for m in (open_mumo(seed=seed) for seed in (1, 1, 2)))
    assert first == again != other
    assert len(set(first.values())) == 3 and all("Postgres" in text for text in first.values())


@pytest.mark.parametrize(("fault", "claims"), [("", 3), ("answer-truncated", 3), ("model-fails", 2)])
def test_every_quote_is_verbatim_and_the_takeaway_cites_claims(mumo, fault, claims):
    round = mumo.round(mumo.ended(fault, takeaway=True))
    said, found = texts(round), round["claim_map"]["claims"]
    for response in round["responses"]:
        assert response["claim_confidence"][0]["claim_text"] in response["text"]
        assert [s["quote"] in said[s["quoted_model"]] for s in response["snippets"]] == [True] * (claims - 1)
    for claim in found:
        assert claim["quote"] in said[claim["originator"]]
        assert {position["model"] for position in claim["positions"]} == said.keys() - {claim["originator"]}
        assert claim["reaction_count"] == claims - 1
    assert len({claim["id"] for claim in found}) == claims
    assert [item["claim_ids"] for item in round["round_takeaway"]["items"]] == [[c["id"]] for c in found]


def test_a_lone_answer_has_a_takeaway_and_no_claims(mumo):
    round = mumo.round(mumo.ended(models=["gpt-5.4", "gpt-5.4"], takeaway=True))
    assert (list(texts(round)), round["claim_map"]) == (["gpt-5.4"], None)
    assert [(i["consensus"], i["claim_ids"]) for i in round["round_takeaway"]["items"]] == [
        ("unresolved", [])
    ]


def test_a_verbatim_snippet_becomes_a_position_of_the_moderator(mumo):
    session = mumo.ended(takeaway=True)
    before = mumo.round(session)
    claims, opening = before["claim_map"]["claims"], texts(before)["gpt-5.4"][:30]
    quotes = claims[0]["quote"], opening, "Nobody said this."
    snippets = [{"type": "CHALLENGE", "quote": quote, "quoted_model": "gpt-5.4"} for quote in quotes]
    mumo.append(session, snippets=snippets).raise_for_status()
    mumo.advance(25)
    after, second = mumo.session(session)["rounds"]
    position = {"model": "moderator", "type": "CHALLENGE", "comment": None}
    steered, *untouched, added = after["claim_map"]["claims"]
    assert steered == claims[0] | {"positions": [*claims[0]["positions"], position], "reaction_count": 3}
    assert (untouched, added["quote"], added["positions"]) == (claims[1:], opening, [position])
    assert after | {"claim_map": None} == before | {"claim_map": None}
    assert second["round_takeaway"] is None


def test_usage_adds_up(mumo):
    session = mumo.ended(models=["claude-sonnet-4-6", "kimi-k2.5"], reference="x" * 400)
    mumo.append(session, prompt="Why?").raise_for_status()
    mumo.advance(25)
    shown = mumo.session(session)
    assert [response["usage"] for round in shown["rounds"] for response in round["responses"]] == [
        {"tokens_in": 148, "tokens_out": 94, "tokens_cached": 0, "tokens_cache_write": 148},
        {"tokens_in": 148, "tokens_out": 76},
        {"tokens_in": 341, "tokens_out": 94, "tokens_cached": 300, "tokens_cache_write": 41},
        {"tokens_in": 341, "tokens_out": 76},
    ]
    assert list(shown["total_usage"].values()) == [978, 340, 300, 189]
    assert shown["total_cost_usd"] == sum(round["cost_usd"] for round in shown["rounds"])

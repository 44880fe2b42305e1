import json
import re
import shlex

import pytest

SLUGS = ["atlas-large", "birch-large", "cedar-large", "dune-large"]
UNKNOWN = "00000000-0000-4000-8000-000000000000"


def outcomes(result):
    return [(answer["model"], answer["status"]) for answer in result["responses"]]


def test_the_default_is_a_synthesis_over_every_model(tone):
    result = tone.result()
    assert outcomes(result) == [(slug, "complete") for slug in SLUGS]
    texts = [result["synthesis"], *(answer["text"] for answer in result["responses"])]
    assert len(set(texts)) == 5
    assert all("Postgres" in text for text in texts)
    assert result["creditsCharged"] == 9


def test_side_by_side_has_no_synthesis_and_pays_for_none(tone):
    result = tone.result(mode="side_by_side")
    assert (result["synthesis"], result["creditsCharged"]) == (None, 8)


@pytest.mark.parametrize("path", ["/synthesize", "/api/v1/synthesize"])
def test_the_ids_of_the_vendors_sample_work_at_both_paths(tone, path):
    board = ["3f2c1a9e-6f0d-4a2f-b1c8-3f6a1f2f9d10", "8a1b2c3d-4e5f-4a6b-8c9d-0e1f2a3b4c5d"]
    result = tone.client.post(path, json={"prompt": "Why?", "models": board, "mode": "synthesis"}).json()
    assert outcomes(result) == [(slug, "complete") for slug in SLUGS[:2]]


def test_the_request_shown_at_start_works(tone):
    path, *_, body = shlex.split(tone.world.api.mock.first_request)
    assert tone.client.post(path, json=json.loads(body)).status_code == 200


def test_ids_are_well_formed_and_unique(tone):
    ids = {tone.result()["id"] for _ in range(5)}
    assert len(ids) == 5
    assert all(re.fullmatch(r"apiv1:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", one) for one in ids)


def test_the_seed_decides_the_result(open_tone):
    first, again, other = (open_tone(seed=seed).result() for seed in (1, 1, 2))
    assert first == again
    assert first["responses"] != other["responses"]


def test_unknown_fields_change_nothing(open_tone):
    assert open_tone().result(temperature=2, extra={"a": []}) == open_tone().result()


def test_unknown_ids_are_dropped_and_case_does_not_matter(tone):
    result = tone.result(models=[tone.ids[2].upper(), UNKNOWN, tone.ids[0]])
    assert [answer["model"] for answer in result["responses"]] == ["cedar-large", "atlas-large"]


@pytest.mark.parametrize(("variants", "count"), [([], 1), (["repeats-count-twice"], 2)])
def test_a_repeated_id(open_tone, variants, count):
    tone = open_tone(variants=variants)
    result = tone.result(models=[tone.ids[0]] * 2, mode="side_by_side")
    assert (len(result["responses"]), result["creditsCharged"]) == (count, 2 * count)


def test_responses_can_come_in_another_order(open_tone):
    result = open_tone(variants=["responses-reversed"]).result()
    assert [answer["model"] for answer in result["responses"]] == SLUGS[::-1]


def test_the_enabled_models_can_be_read_and_staged(tone):
    assert tone.world.account()["models"] == dict(zip(tone.ids, SLUGS, strict=True))
    tone.world.stage(models={UNKNOWN: "ours"})
    assert outcomes(tone.result()) == [("ours", "complete")]
    assert tone.ask(models=[tone.ids[0]]).status_code == 400
    assert outcomes(tone.result("model-falls-back")) == [("ours", "error")]


@pytest.mark.parametrize(
    ("prompt", "cost"),
    [("a", 3), (" ", 3), ("\0\u2028\r\n{term}", 3), ("😀" * 100_000, 13)],
    ids=["shortest", "blank", "odd", "longest"],
)
def test_any_prompt_within_bounds_is_answered(tone, prompt, cost):
    body = json.dumps({"prompt": prompt, "models": tone.ids[:1]})
    reply = tone.client.post("/synthesize", content=body, headers={"Content-Type": "application/json"})
    assert reply.json()["creditsCharged"] == cost


def test_a_failing_model_is_an_entry_with_part_of_its_text(tone):
    whole, result = tone.result(), tone.result("model-fails=2")
    assert [status for _, status in outcomes(result)] == ["complete", "error", "complete", "complete"]
    failed = result["responses"][1]
    assert failed["model"] == "birch-large"
    assert whole["responses"][1]["text"].startswith(failed["text"])
    assert 0 < len(failed["text"]) < len(whole["responses"][1]["text"])
    assert "birch" not in result["synthesis"]


def test_when_all_fail_there_is_no_synthesis(tone):
    result = tone.result("all-models-fail")
    assert (outcomes(result), result["synthesis"]) == ([(slug, "error") for slug in SLUGS], None)


def test_answers_outlive_a_failed_synthesizer(tone):
    result = tone.result("synthesizer-fails")
    assert (result["responses"], result["synthesis"]) == (tone.result()["responses"], None)


def test_a_fallback_answers_under_its_own_slug_and_there_is_one_hop(tone):
    board = tone.ids[:1]
    assert tone.world.account()["fallbacks"]["atlas-large"] == "atlas-medium"
    assert outcomes(tone.result("model-falls-back", models=board)) == [("atlas-medium", "complete")]
    assert outcomes(tone.result("model-falls-back,model-fails", models=board)) == [("atlas-large", "error")]


def test_a_hanging_model_is_given_up_within_the_bound(tone):
    start = tone.world.clock.now()
    result = tone.result("model-hangs=4")
    assert tone.world.clock.now() - start == pytest.approx(106, abs=0.01)
    assert result["responses"][3] == {"model": "dune-large", "text": "", "status": "error"}


def test_the_control_api_lists_calls_newest_first(tone):
    ids = [tone.result()["id"] for _ in range(2)]
    shown = tone.client.get("/_troth/accounts").json()[0]["resources"]
    assert shown == [{"kind": "call", "id": one, "state": "settled"} for one in reversed(ids)]

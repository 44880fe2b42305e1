from itertools import groupby

import pytest

BOARD = ["response_chunk", "response_complete"]


def stages(frames):
    return [name for name, _ in groupby(frame["type"] for frame in frames)]


def said(frames, model=None):
    return "".join(frame.get("delta", "") for frame in frames if frame.get("modelId") == model)


@pytest.mark.parametrize("pace", ["instant", "quick", "real"])
@pytest.mark.parametrize("fault", ["", "model-fails", "model-falls-back", "model-hangs", "split-frames"])
def test_chunks_add_up_to_the_result(open_tone, pace, fault):
    tone = open_tone(pace=pace)
    board = tone.ids[:2]
    *frames, done = tone.frames(fault, models=board)
    assert done == {"type": "done", **open_tone().result(fault, models=board)}
    assert said(frames) == done["synthesis"]
    assert stages(frames)[-2:] == ["synthesis_start", "synthesis_chunk"]
    for model, answer in zip(board, done["responses"], strict=True):
        assert said(frames, model) == answer["text"]
        if answer["status"] == "complete":
            assert stages(frame for frame in frames if frame.get("modelId") == model) == BOARD


@pytest.mark.parametrize("pace", ["instant", "real"])
def test_models_speak_at_the_same_time(open_tone, pace):
    frames = open_tone(pace=pace).frames()
    assert len({frame["modelId"] for frame in frames[:4]}) == 4


@pytest.mark.parametrize(
    ("fault", "mode", "expected", "code"),
    [
        ("", "synthesis", [*BOARD, "synthesis_start", "synthesis_chunk"], None),
        ("", "side_by_side", BOARD, None),
        ("model-fails", "synthesis", ["response_chunk"], None),
        ("model-hangs", "synthesis", [], None),
        ("synthesizer-fails", "side_by_side", BOARD, None),
        ("synthesizer-fails", "synthesis", [*BOARD, "synthesis_start", "synthesis_chunk"], "provider_error"),
        ("internal-error", "synthesis", [*BOARD, "synthesis_start", "synthesis_chunk"], "internal"),
        ("internal-error", "side_by_side", BOARD, "internal"),
    ],
)
def test_the_order_of_frames(tone, fault, mode, expected, code):
    *frames, done = tone.frames(fault, mode=mode, models=tone.ids[:1])
    assert done["type"] == "done"
    if code:
        assert (frames.pop()["code"], done["synthesis"], done["creditsCharged"]) == (code, None, 2)
    assert stages(frames) == expected


@pytest.mark.parametrize(
    ("variant", "expected"), [("failed-model-completes", [*BOARD, "done"]), ("failed-text-empty", ["done"])]
)
def test_other_ways_for_a_model_to_fail(open_tone, variant, expected):
    tone = open_tone(variants=[variant])
    assert stages(tone.frames("model-fails", models=tone.ids[:1])) == expected


def test_a_model_that_sits_twice_speaks_once(open_tone):
    tone = open_tone(variants=["repeats-count-twice"])
    *frames, done = tone.frames(models=[tone.ids[0]] * 2)
    assert [answer["text"] for answer in done["responses"]] == [said(frames, tone.ids[0])] * 2


@pytest.mark.parametrize(
    ("variants", "start"),
    [
        ([], b"event: response_chunk\ndata: "),
        (["crlf-frames"], b"event: response_chunk\r\ndata: "),
        (["comment-lines"], b": keep-alive\n\nevent: response_chunk\ndata: "),
        (["crlf-frames", "comment-lines"], b": keep-alive\r\n\r\nevent: response_chunk\r\ndata: "),
    ],
)
def test_other_framings_carry_the_same_frames(open_tone, variants, start):
    tone = open_tone(variants=variants)
    assert tone.frames() == open_tone().frames()
    assert tone.ask(stream=True).content.startswith(start)


def test_chunks_add_up_under_all_of_its_own_variants_and_those_that_change_json(open_tone, tone):
    general = ["extra-fields", "other-messages", "reordered-keys", "gzip", "base-path"]
    varied = open_tone(variants=[*tone.world.api.mock.variants, *general])
    first, second = tone.ids[:2]
    *frames, error, done = varied.frames("model-fails=2,synthesizer-fails", models=[first, second, first])
    assert [answer["text"] for answer in done["responses"]] == [said(frames, first), "", said(frames, first)]
    assert (error["code"], done["creditsCharged"]) == ("provider_error", 4)
    assert error["message"] != tone.frames("synthesizer-fails")[-2]["message"]

"""Journeys that need no staging. With the patterns' own they make 24 calls, within the default budget."""

from troth.checking import Run

from ..contract import contract
from ..promises.results import LONGEST_PROMPT, NO_ACCIDENT
from ..steps import (
    ANY_ERROR,
    ANY_RESULT,
    ANY_STREAM,
    BOARD,
    FLAWS,
    PROMPT,
    SPEND,
    ask,
    cheap,
    flawed,
    pair,
    question,
)
from ..views.boards import NO_MODELS, listed_ids
from ..views.calls import result_of


@contract.scenario(proves=f"{ANY_STREAM} side-by-side-*", needs=SPEND)
def stream_side_by_side(run: Run) -> None:
    ask(run, question(run, 3, stream=True, mode="side_by_side"))


@contract.scenario(proves=f"{ANY_RESULT} synthesis-is-default", needs=SPEND)
def ask_the_default_board(run: Run) -> None:
    if run.can("accounts"):
        run.view()  # for the whole catalogue
    result = result_of(ask(run, question(run, 0)))
    if result and result.synthesis is None:
        for _ in range(NO_ACCIDENT - 1):
            ask(run, question(run, 2, mode="synthesis"))
            ask(run, question(run, 2))


@contract.scenario(proves=f"unknown-fields-ignored side-by-side-* {ANY_RESULT}", needs=SPEND)
def add_unknown_fields(run: Run) -> None:
    plain = question(run, 2, mode="side_by_side", stream=False)
    ask(run, plain)
    ask(run, plain | {"model": NO_MODELS[0], "streaming": True, "synthesis": True, "extra": {"n": [1]}})


@contract.scenario(proves="unknown-ids-dropped", needs=SPEND)
def name_no_enabled_model(run: Run) -> None:
    ask(run, cheap(run, models=list(NO_MODELS)))


@contract.scenario(proves="unknown-ids-dropped one-answer-per-model", needs=BOARD)
def mix_in_an_unknown_id(run: Run) -> None:
    ask(run, pair(run, mode="side_by_side") | {"models": [NO_MODELS[0], *listed_ids(run.values)[:2]]})


@contract.scenario(proves=f"prompt-bounds {ANY_ERROR}", needs=SPEND)
def try_the_prompts_bounds(run: Run) -> None:
    # Some of its letters take two bytes, which must not count twice.
    text = f"{PROMPT} " * (LONGEST_PROMPT // len(PROMPT))
    text = text.ljust(LONGEST_PROMPT)[: LONGEST_PROMPT - 1] + "?"
    for prompt in ("?", "", text + "?", text):
        ask(run, cheap(run, prompt=prompt))


@contract.scenario(proves=f"bad-board-refused {ANY_ERROR}", needs=SPEND)
def send_flawed_requests(run: Run) -> None:
    for stream in (False, True):
        for flaw in FLAWS:
            ask(run, flawed(run, flaw, stream))

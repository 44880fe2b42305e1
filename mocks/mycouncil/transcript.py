"""What a council says. It follows from the question, the council and a source of chance."""

from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from troth.serving import prose
from troth.spec import Json

from .council import Council, SessionType

MAX_EXPERTS = len(ascii_uppercase)  # each answer is reviewed under a letter
MAX_ROUNDS_SHOWN = 10


class Transcript(NamedTuple):
    answers: list[Json]
    reviews: Json
    statistics: Json
    verdict: Json
    dollars: float


def transcribe(
    question: str, file_names: tuple[str, ...], council: Council, rounds: int, chance: Random
) -> Transcript:
    read = [f"I have read {', '.join(file_names)}."] if file_names else []
    answers = [
        {**seat._asdict(), "response": " ".join(read + prose.sentences(question, chance))}
        for seat in council.experts
    ]
    labels = [f"Response {letter}" for letter in ascii_uppercase[: len(answers)]]
    rankings = [chance.sample(labels, len(labels)) for _ in answers]
    reviews: Json = {
        "reviews": [
            {**seat._asdict(), "review": f"{ranking[0]} makes the strongest case.", "ranking": ranking}
            for seat, ranking in zip(council.experts, rankings, strict=True)
        ],
        "label_to_model": {label: seat.model for label, seat in zip(labels, council.experts, strict=True)},
    }
    if council.session_type != SessionType.COUNCIL:
        reviews["rounds"] = [
            _round(n + 1, question, council, chance) for n in range(rounds)[:MAX_ROUNDS_SHOWN]
        ]
    opening, *points, doubt, closing = prose.sentences(question, chance)
    verdict = {
        "model": council.chairman,
        "executive_summary": opening,
        "final_recommendation": closing,
        "consensus_points": points,
        "controversies": [doubt],
    }
    calls = len(answers) * (1 + min(rounds, MAX_ROUNDS_SHOWN)) + 1
    dollars = round(calls * chance.uniform(0.01, 0.03), 4)
    return Transcript(answers, reviews, _statistics(labels, rankings), verdict, dollars)


def _round(number: int, question: str, council: Council, chance: Random) -> Json:
    arguments = [
        {"role_name": seat.role_name, "argument": prose.sentences(question, chance, points=1)[1]}
        for seat in council.experts
    ]
    return {"round": number, "arguments": arguments}


def _statistics(labels: list[str], rankings: list[list[str]]) -> Json:
    firsts = [ranking[0] for ranking in rankings]
    favourite = max(labels, key=firsts.count)
    return {
        # How many reviewers put the row's answer above the column's.
        "preference_matrix": {
            row: {column: sum(r.index(row) < r.index(column) for r in rankings) for column in labels}
            for row in labels
        },
        "consensus_strength": round(firsts.count(favourite) / len(firsts), 2),
        "key_insights": [f"{favourite} came first for {firsts.count(favourite)} of {len(firsts)} reviewers."],
    }

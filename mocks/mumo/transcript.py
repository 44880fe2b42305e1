"""A shared session as a web page and as Markdown. What a user or a model wrote stays plain text in both."""

import re
from collections.abc import Iterator
from html import escape
from typing import TypeAlias

from troth.spec import Json

# A heading's level, our own heading, and the text under it, which may be empty.
Section: TypeAlias = tuple[int, str, str]

_STYLE = (
    "body{font:16px/1.5 system-ui;max-width:44rem;margin:2rem auto;padding:0 1rem}p{white-space:pre-wrap}"
)


def full(session: Json) -> Iterator[Section]:
    names = {model: about["display_name"] for model, about in session["model_metadata"].items()}
    moderator = session["moderator_name"]
    yield 1, "A mumo deliberation", f"Moderated by {moderator}" if moderator else ""
    for round in session["rounds"]:
        yield 2, f"Round {round['index'] + 1}", round["prompt"]
        for response in round["responses"]:
            yield 3, names[response["model"]], response["text"]
        for failure in round["failed_models"]:
            yield 3, names[failure["model"]], failure["message"]
        if round["claim_map"]:
            yield 3, "Claim map", "\n\n".join(map(_claim, round["claim_map"]["claims"]))
        if round["round_takeaway"]:
            yield 3, "Takeaway", round["round_takeaway"]["bottom_line"]


def brief(session: Json) -> Iterator[Section]:
    yield 1, "A mumo deliberation, in brief", ""
    for round in session["rounds"]:
        if takeaway := round["round_takeaway"]:
            points = (f"{item['answer']} ({item['consensus']})" for item in takeaway["items"])
            yield 2, f"Round {round['index'] + 1}", "\n".join([takeaway["bottom_line"], "", *points])


def as_markdown(sections: Iterator[Section]) -> str:
    blocks = []
    for level, heading, text in sections:
        blocks.append(f"{'#' * level} {heading}\n")
        if text:
            fence = max(["``", *re.findall("`+", text)], key=len) + "`"
            blocks.append(f"{fence}text\n{text}\n{fence}\n")
    return "\n".join(blocks)


def as_html(sections: Iterator[Section]) -> str:
    body = "\n".join(
        f"<h{level}>{heading}</h{level}><p>{escape(text)}</p>" for level, heading, text in sections
    )
    return f'<!doctype html>\n<html lang="en"><title>mumo</title><style>{_STYLE}</style>\n{body}\n</html>\n'


def _claim(claim: Json) -> str:
    positions = (f"  {p['model']} {p['type']}: {p['comment'] or 'no comment'}" for p in claim["positions"])
    return "\n".join([f"{claim['originator']}: {claim['quote']}", *positions])

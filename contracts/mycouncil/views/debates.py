"""The debates and plans that a history shows."""

import json
from dataclasses import dataclass, field
from functools import cached_property

from troth.checking import Exchange, History, derived, get_path
from troth.patterns import Series, firsts, grouped
from troth.spec import Json, Upload, decode_json_or_none, media

from ..documents import documents

COUNCIL, ADVERSARIAL = 1, 2
ENDINGS = ("complete", "failed")
PRICES = {"standard": 0, "advanced": 1}  # of a plan, by mode
LONGEST_PLAIN = 2000  # characters. The page sets no limit, and a server may.


@dataclass(eq=False)
class Debate:
    start: Exchange
    polls: list[Exchange] = field(default_factory=list)

    @property
    def session_type(self) -> Json:
        return self.start.get("session_type")

    @cached_property
    def end(self) -> Exchange | None:
        """The first poll that saw it over."""
        return Series(each for each in self.polls if each.get("status") in ENDINGS).earliest()

    @property
    def complete(self) -> bool:
        return self.end is not None and self.end.get("status") == "complete"

    def completed_before(self, exchange: Exchange) -> bool:
        return self.end is not None and self.complete and self.end.before(exchange)


@dataclass
class Debates:
    by_job: dict[str, Debate]
    by_conversation: dict[str, Debate]

    def named_by(self, exchange: Exchange) -> Debate | None:
        job, conversation = exchange.path.get("job_id", ""), exchange.path.get("conversation_id", "")
        return self.by_job.get(job) or self.by_conversation.get(conversation)


@derived
def debates(history: History) -> Debates:
    started = [each for each in history.ok("startDebate") if each.get("job_id")]
    polls = grouped(history.ok("getJob"), lambda poll: poll.path.get("job_id"))
    found = [Debate(each, polls[str(each.get("job_id"))]) for each in started]
    return Debates(
        {str(each.start.get("job_id")): each for each in found},
        {str(each.start.get("conversation_id")): each for each in found},
    )


@derived
def plans(history: History) -> list[Exchange]:
    return [each for each in history.ok("autoConfig") if isinstance(each.json, dict)]


def config_sent(exchange: Exchange) -> Json:
    text = get_path(exchange.sent, "config")
    return decode_json_or_none(text) if isinstance(text, str) else text


def rounds_allowed(config: Json) -> int | None:
    rounds = get_path(config, "adf_settings.max_rounds")
    return rounds if isinstance(rounds, int) else None


def plan_behind(history: History, exchange: Exchange) -> Exchange | None:
    """The caller's own earlier plan whose `config` a debate was sent."""
    plan = _plans_by_config(history).get((exchange.caller, json.dumps(config_sent(exchange), sort_keys=True)))
    return plan if plan and plan.before(exchange) else None


def files_sent(exchange: Exchange) -> list[Json]:
    files = get_path(exchange.sent, "files") or []
    return files if isinstance(files, list) else [files]


def is_plain(history: History, exchange: Exchange) -> bool:
    """Whether a request to plan or to debate holds nothing but what the page itself shows to work."""
    if not (exchange.valid and isinstance(sent := exchange.sent, dict)):
        return False
    content = str(sent.get("content", ""))
    if not (len(content.split()) > 1 and content.isprintable() and len(content) <= LONGEST_PLAIN):
        return False
    if exchange.operation == "autoConfig":
        return sent.keys() == {"content"}
    # Whether some other file can be read is not for a checker to say.
    sound = all(isinstance(each, Upload) and each in documents() for each in files_sent(exchange))
    multipart = media.essence(exchange.request.headers.get("content-type", "")) == media.MULTIPART
    planned = "config" not in sent or plan_behind(history, exchange) is not None
    return sound and multipart and planned and sent.keys() <= {"content", "config", "files"}


@derived
def _plans_by_config(history: History) -> dict[tuple[str | None, str], Exchange]:
    made = (each for each in plans(history) if isinstance(each.get("config"), dict))
    return firsts(made, lambda each: (each.caller, json.dumps(each.get("config"), sort_keys=True)))

"""What an operation does, as its method and its words tell it, for a contract that has not said so."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import pairwise

from troth._gate.identifiers import structure_of
from troth._gate.vocabulary import word_set
from troth._inference import Confidence, Structure
from troth._inference.bodies import reply_of
from troth._inference.names import singular, words
from troth._inference.routes import ANY, route
from troth.spec import Operation, Spec

SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "TRACE")


@dataclass(frozen=True, kw_only=True)
class Effect:
    """An effect that only one API has, such as placing a telephone call.

    Declare it in `Contract.own_effects`, and users can name it in `--allow`. No generated request
    with such an effect goes to a deployment.

    Attributes:
        only_to: The name of a value that the user gives with `--set`. Each request with this effect
            must hold that value, so that it reaches only what the user has named.
        on_mock: What stands in for that value when the run checks its own mock.
    """

    only_to: str = ""
    on_mock: str = ""


class Kind(Enum):
    """What a request that is not a read does to the things that it names."""

    CREATE = "create"
    SEARCH = "search"  # or a calculation
    CHANGE = "change"  # an update, a delete or a command. Whatever is not plainly another kind is this.


_DESTROYING = word_set(
    """delete del remove rm purge clear destroy drop wipe prune flush reset erase truncate discard expunge
    evict"""
)
# Verbs that hardly ever name a thing that could be read.
_ACTING = _DESTROYING | word_set(
    """logout logoff signout signoff send resend revoke unsubscribe subscribe cancel terminate kill shutdown
    reboot restart rotate regenerate deactivate activate disable enable suspend unsuspend ban unban
    invalidate unpublish unlock unblock unfollow unlink uninstall deregister unregister disconnect approve
    reject decline abort undo rollback revert reindex rebuild toggle dequeue consume redeem notify create
    add insert update modify rename upvote downvote increment decrement withdraw execute impersonate
    unarchive unassign unlike unmute unpin unstar reopen promote demote finalize poweroff optout"""
)
# An id such as `getPublish` or `posts_publish_retrieve` does not make one of these a thing to read.
_HARDLY_NOUNS = word_set(
    """publish confirm accept dismiss acknowledge renew restore retry pause stop expire migrate assign submit
    finish reload"""
)
# Beside those that read and calculate, the verbs that may name a GET and still leave all as it was.
_LOOKING = word_set(
    """export verify inspect ping stream watch test resolve browse display load obtain print query request
    generate poll monitor probe explain discover identify detect trace visualize play open access serve proxy
    redirect review examine explore enumerate determine look locate select sample scan tail introspect wait
    report audit pull plot draw format"""
)
# Verbs that are nouns too: `GET /archive` may well be a read.
_MAYBE_ACTING = word_set(
    """archive unarchive trash close end stop start run trigger pause resume retry restore refresh renew sync
    lock block mute follow like vote star publish confirm accept mark set edit change replace move
    merge transfer pay charge refund buy purchase checkout checkin claim pop push invite join leave submit
    apply assign deploy install upgrade migrate expire empty finish complete launch dial emit fire ack
    acknowledge dismiss save store reload switch"""
)
_CREATING = word_set(
    """create add new insert register upload import submit start place open make issue book schedule enqueue
    queue save store record launch"""
)
_ASKING = word_set("get list retrieve fetch find search query filter lookup count describe")
_READING = _ASKING | word_set("read show view download return check index head preview")
_CALCULATING = _ASKING | word_set(
    """calculate calc compute estimate quote validate preview convert render parse evaluate translate match
    compare suggest autocomplete analyze analyse classify predict score encode decode hash echo geocode
    simulate aggregate summarize summarise tokenize lint diff markdown markup"""
)
# After a verb, these make a name for something to read: `/delete-status`, "Run details".
_READ_NOUNS = word_set(
    """status state history log preview policy reason protection setting option estimate count info stat
    detail summary result report header of eligibility quota limit"""
)
# Things whose making is a command to all that there is: `POST /account/closures`.
_SWEEPING_NOUNS = _DESTROYING | word_set(
    """deletion removal erasure closure rotation revocation termination deactivation suspension shutdown
    restart reboot logout rollback restore migration upgrade broadcast cancellation invalidation downgrade
    failover lockdown reindex rebuild cleanup anonymization"""
)
_SETTINGS = word_set(
    "setting preference pref config configuration option permission credential password default"
)
_VERB_OF = {"subscription": "subscribe", "subscriber": "subscribe", "webhook": "subscribe"}
_EVERYTHING = word_set("all every everything entire whole")
ACTION_PARAMETERS = word_set("action op operation cmd command do method")
_APPLYING = word_set("run apply execute trigger send release publish rollback")
_RANKS = word_set("default primary others older newer previous")
# A sentence such as "Reserves the number". The article shows that the word is a verb.
_DESCRIBED_ACT = re.compile(
    r"(?:^|[.;] |\b(?:it|also|and|endpoint|operation|call|request) )"
    r"(deletes|removes|purges|revokes|resets|rotates|invalidates|cancels|reserves|consumes|dequeues"
    r"|increments|decrements|retries|finalizes|marks|acknowledges|emails|triggers|assigns|claims|locks)"
    r" (?:the|an?|all|any|every|each|it|them)\b"
    r"|\breturned \w+ are (remove|delete|mark|lock|hid)(?:e?d|den)\b"
    r"|(?:^|\. )the \w+ is (?:then )?(mark)ed as\b"
    r"|\b(?:is|are) (remove|delete)d (?:after|once|on) (?:[a-z]+ ){0,3}(?:download|read|retriev|fetch|access)"
)
_ENDING = "revok|invalidat|deactivat|disabl|clos|cancel|expir|delet|remov|evict|stopp?|unpublish|shift"
_EARLIER = "previous|prior|existing|old|older|oldest|other|later|running|current"
# Such as "Creating a key revokes the previous one".
DISPLACES = re.compile(
    rf"(?i)\b({_ENDING})\w* (the|any|all)( \w+)? ({_EARLIER})\b"
    rf"|(?<!if the )(?<!when the )\b({_EARLIER}) (\w+ ){{1,4}}"
    rf"((is|are|will be|becomes?) (({_ENDING})ed|unset)|stops? working)"
    r"|\bbecomes the (active|default|current|primary|live)\b"
    r"|\bonly one (\w+ ){1,2}(can|may) be (the )?(active|default|current|primary|live|published)\b"
)
# Such as "Charges every customer", or "Deploys it to production".
_REACHES_ALL = re.compile(
    r"(?i)\b(charges|bills|pays out|deletes|removes|closes|notifies) (all|every|the (whole|entire))\b"
    r"|\b(applies|sends|runs) (\w+ ){0,4}(to|on) (all|every)\b"
    r"|\b(deploy|promote|release|publish|roll)e?s? (\w+ ){0,4}production\b"
)


@lru_cache(maxsize=4096)
def guess_effects(operation: Operation) -> frozenset[str]:
    """The effects of an operation that has no label."""
    if operation.method == "DELETE":
        return frozenset({"delete"})
    if operation.method not in SAFE_METHODS:
        destroys = not _DESTROYING.isdisjoint(_wording(operation).verbs)
        return frozenset({"write", "delete"} if destroys else {"write"})
    acts = _acts_of_a_read(operation)
    if not acts:
        return frozenset({"read"})
    return frozenset({"write"} if _DESTROYING.isdisjoint(acts) else {"delete"})


def is_act(word: str) -> bool:
    """Whether a word is a verb that changes something, and hardly ever a noun."""
    return word in _ACTING or word in _HARDLY_NOUNS


def reaches_past_its_target(operation: Operation) -> bool:
    """Whether a command to one resource changes others: `/cards/{id}/make-default`, or a backup's restore."""
    wording, own_route = _wording(operation), route(operation.path)
    last = wording.last
    if "send" in last and {"everyone", "everybody", "subscribers", "audience"}.intersection(wording.summary):
        return True
    if own_route[-2:-1] != (ANY,) or not last:
        return False
    if last[0] in ("deploy", "promote") or (last[0] in _APPLYING and _REACHES_ALL.search(_prose(operation))):
        return True
    is_of_a_copy = own_route[-3:-2] in (("backup",), ("snapshot",))
    return last[-1] in _RANKS or (is_of_a_copy and last[0] in ("restore", "rollback"))


def names_an_act(path: str) -> bool:
    """Whether a path that belongs to no operation has a segment such as `logout` or `delete`."""
    return not _ACTING.isdisjoint(re.sub(r"[-_]", "", path.lower()).split("/"))


@lru_cache(maxsize=4096)
def kind_of(spec: Spec, operation: Operation) -> Kind:
    """The kind of an operation that is not a read. A PUT is a change here, whatever its key."""
    if operation.method != "POST":
        return Kind.CHANGE
    structure = structure_of(spec)
    if _is_create(structure, operation):
        return Kind.CREATE
    return Kind.SEARCH if _is_search(operation) else Kind.CHANGE


def _is_search(operation: Operation) -> bool:
    wording = _wording(operation)
    # An id such as `createTranslation` may belong to a calculation.
    if (_ACTING | _MAYBE_ACTING) & {*wording.name, *wording.verbs} - {"create"}.intersection(
        wording.name[:1]
    ):
        return False
    # To convert or to validate one resource may well change it.
    verbs = _ASKING if "{" in operation.path else _CALCULATING
    if verbs.intersection(wording.last):
        return True
    # "Get a new key" says less than a path that ends in a verb which is not known.
    ends_in_noun = not wording.last or wording.ends_in_plural
    return ends_in_noun and bool(verbs & wording.stated_verbs) and "new" not in wording.summary


@dataclass(frozen=True)
class _Wording:
    """An operation's words, in lower case."""

    segments: tuple[tuple[str, ...], ...]  # of each literal segment of its path
    last: tuple[str, ...]  # of the segment that ends its path, if that is no variable
    name: tuple[str, ...]  # of its id, if it has one
    summary: tuple[str, ...]

    @property
    def noun(self) -> str:
        return singular(self.last[-1]) if self.last else ""

    @property
    def ends_in_plural(self) -> bool:
        return bool(self.last) and self.noun != self.last[-1]

    @property
    def leading_verbs(self) -> frozenset[str]:
        """The first words of its id and its summary."""
        return frozenset(map(_bare_verb, (*self.name[:1], *self.summary[:1])))

    @property
    def joined_verbs(self) -> frozenset[str]:
        """Such as `remove`, in "Get and remove the next message"."""
        pairs = (*pairwise(self.name), *pairwise(self.summary))
        return frozenset(_bare_verb(word) for before, word in pairs if before in ("and", "or", "then"))

    @property
    def stated_verbs(self) -> frozenset[str]:
        return self.leading_verbs | self.joined_verbs

    @property
    def verbs(self) -> frozenset[str]:
        """The stated ones, and the words at the end of its path."""
        return self.stated_verbs | frozenset(self.last)


@lru_cache(maxsize=4096)
def _wording(operation: Operation) -> _Wording:
    path = re.sub(r"\.(json|\{format\})$", "", re.split(r"[?#]", operation.path)[0].rstrip("/"))
    parts = re.split(r"[/:]", path)
    text = operation.raw.get("summary") or str(operation.raw.get("description") or "").partition(".")[0]
    summary = _words(str(text)[:200])
    while summary and summary[0].endswith("ly") and summary[0] not in ("apply", "reply"):
        summary = summary[1:]  # "Permanently deletes"
    return _Wording(
        segments=tuple(_words(part) for part in parts if part and "{" not in part),
        last=() if "{" in parts[-1] else _words(parts[-1]),
        name=_words(str(operation.raw.get("operationId") or "")),
        summary=summary,
    )


def _words(text: str) -> tuple[str, ...]:
    spaced = " ".join(words(text))
    spaced = re.sub(r"\b(log|sign)s?((?: \w+){0,3}?) (out|off)\b", r"\1\3\2", spaced)
    return tuple(re.sub(r"\b(shut|opt)s? (down|out)\b", r"\1\2", spaced).split())


def _bare_verb(word: str) -> str:
    """`delete` for "Deletes"."""
    known = _ACTING | _MAYBE_ACTING | _CREATING | _READING | _CALCULATING
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((form for form in forms if form in known), word)


def _acts_of_a_read(operation: Operation) -> frozenset[str]:
    """The verbs by which an operation with a safe method says that it is not safe."""
    wording = _wording(operation)
    name_reads = not _READING.isdisjoint(wording.name)
    summary_verb = _bare_verb(wording.summary[0]) if wording.summary else ""

    # A plain verb counts wherever it stands in the path, since ids such as `getLogout` are often generated.
    acts = {word for segment in wording.segments if not _names_a_view(segment) for word in segment}
    acts |= _selected_actions(operation) | wording.joined_verbs
    if not name_reads and not _names_a_view(wording.name):
        acts.update(wording.name)
    acts &= _ACTING
    acts |= _MAYBE_ACTING & _selected_actions(operation)
    acts |= _commands_at_end(wording) | _described_acts(operation)

    # A word that is a noun too counts only where a verb would stand.
    leading: list[str] = []
    if not name_reads and not _names_a_view(wording.name[:2]):
        leading += wording.name[:1]
    is_heading = len(wording.summary) == 1 and summary_verb != wording.summary[0]  # such as "Transfers"
    if not is_heading and not _names_a_view(wording.summary[:2]):
        leading.append(summary_verb)
    if not name_reads and summary_verb not in _READING and not _names_a_view(wording.last):
        leading += wording.last[:1]
    plurals = (segment[-1] for segment in wording.segments if segment and segment[-1].endswith("s"))
    nouns = set(map(singular, plurals))  # `invite_resolve` at `/invites/{code}` invites nobody
    acts |= (_ACTING | _MAYBE_ACTING).intersection(leading) - nouns
    return frozenset(acts)


def _described_acts(operation: Operation) -> set[str]:
    prose = " ".join(str(operation.raw.get("description") or "")[:1000].lower().split())
    return {_bare_verb(found[found.lastindex or 0]) for found in _DESCRIBED_ACT.finditer(prose)}


def _prose(operation: Operation) -> str:
    return ". ".join(str(operation.raw.get(name) or "")[:1000] for name in ("summary", "description"))


def _commands_at_end(wording: _Wording) -> set[str]:
    """The verb in a path's last segment, where no list of plain verbs has it as it is spelled."""
    if not wording.last or _names_a_view(wording.last):
        return set()
    first, summary = wording.last[0], wording.summary
    says_read = bool(summary) and _bare_verb(summary[0]) in _READING
    if first in _HARDLY_NOUNS and len(wording.last) == 1 and not says_read:
        return {first}
    # `/users/{id}/kick` with "Kick a user": the article shows that the word is a verb.
    is_verb = summary[:1] in ((first,), (first + "s",)) and summary[1:2] in (
        ("a",),
        ("an",),
        ("the",),
        ("this",),
    )
    if is_verb and first not in _READING | _CALCULATING | _LOOKING:
        return {first}
    glued = re.fullmatch(
        r"(delete|remove|purge|reset|send|create|update)(?!d(?!b)|s$|e[rd]|ing|ab|n?at)\w{2,}", first
    )
    return {glued[1]} if glued and not says_read else set()  # `/sendsms`, but not `/senders`


def _names_a_view(phrase: tuple[str, ...]) -> bool:
    return len(phrase) > 1 and singular(phrase[-1]) in _READ_NOUNS


def _selected_actions(operation: Operation) -> set[str]:
    """The words in `?action=delete`, whether the path has that fixed or a parameter offers it."""
    chosen = re.findall(r"=([^&#]*)", operation.path)
    for parameter in operation.parameters:
        if parameter.name.lower() in ACTION_PARAMETERS:
            chosen += map(str, parameter.view.values)
    return {word for each in chosen for word in _words(each)[:1]}


def _is_create(structure: Structure, operation: Operation) -> bool:
    wording = _wording(operation)
    collection, action = structure.actions.get(operation.id, (None, None))
    if action and action.support == Confidence.STATED:
        return action.role == "create"
    if wording.noun in _SWEEPING_NOUNS or _EVERYTHING & {*wording.last, *wording.name, *wording.summary[:3]}:
        return False
    if DISPLACES.search(_prose(operation)) or _REACHES_ALL.search(_prose(operation)):
        return False
    if wording.noun == "request" and _SWEEPING_NOUNS.intersection(wording.last):  # `/erasure-requests`
        return False
    is_keyed = collection is not None and any(each.key_parameter for each in collection.actions)
    is_at_base = collection is not None and collection.route == route(operation.path)
    if action and action.role == "create" and is_keyed and is_at_base:
        # "Refund a payment" at `/refunds` names what it makes, and "Send a message" makes one.
        own_verbs = {wording.noun, _VERB_OF.get(wording.noun), "send"}
        verbs = wording.leading_verbs - _CREATING - own_verbs
        return verbs.isdisjoint(_ACTING | {"replace", "set"})
    if collection and collection.single and not wording.ends_in_plural:
        return False
    return _reads_as_create(structure, operation)


def _reads_as_create(structure: Structure, operation: Operation) -> bool:
    """Whether the words alone say so, where no path leads to what it makes."""
    wording = _wording(operation)
    if not wording.last or wording.noun in _SETTINGS:
        return False
    path_verbs = set(wording.last[:-1] if wording.ends_in_plural else wording.last)
    verbs = path_verbs | (wording.stated_verbs - {wording.noun})
    if "create" in wording.joined_verbs:  # "Get or create a label"
        verbs -= _ASKING
    if (verbs - _CREATING) & (_ACTING | _MAYBE_ACTING | _CALCULATING):
        return False
    says_create = not _CREATING.isdisjoint(verbs)
    if wording.ends_in_plural:
        return says_create or len(wording.last) == 1 or "201" in operation.responses
    # A singular word is as likely a command: to the resource before it, or to the whole server.
    if route(operation.path)[-2:-1] in ((ANY,), ("account",), ("me",), ("profile",)):
        return False
    if re.search(r"\b(has|have) (a single|only one|at most one)\b", _prose(operation)):
        return False
    reply = reply_of(structure.outlines, operation)
    shows_id = reply is not None and any(words(name)[-1:] == ("id",) for name in reply.properties)
    return says_create and (shows_id or "201" in operation.responses)

"""The `x-troth-` extensions by which an operation corrects a wrong guess."""

from typing import Literal, TypeVar

import msgspec

from troth._errors import TrothError
from troth.spec import Operation
from troth.spec._places import Place

STATE, LIFECYCLE, PAGING = "x-troth-state", "x-troth-lifecycle", "x-troth-paging"
T = TypeVar("T")


class State(msgspec.Struct, forbid_unknown_fields=True):
    role: Literal["create", "read", "list", "update", "delete"] | None = None
    collection: str | None = None
    key: str | None = None
    sent: str | None = None
    shown: str | None = None


class Lifecycle(msgspec.Struct, forbid_unknown_fields=True):
    field: str
    waiting: str
    succeeded: str
    running: str | None = None
    failed: str | None = None
    cancelled: str | None = None


class Paging(msgspec.Struct, forbid_unknown_fields=True):
    size: str | None = None
    offset: str | None = None
    page: str | None = None
    first_page: int = 1
    cursor: str | None = None
    after: str | None = None
    next: str | None = None
    more: str | None = None
    total: str | None = None


def correction(operation: Operation, name: str, kind: type[T]) -> T | Literal[False] | None:
    """What an extension says. False turns the guess off, and None leaves it alone."""
    stated = operation.raw.get(name)
    if stated is None or stated is False:
        return stated
    try:
        return msgspec.convert(stated, kind)
    except msgspec.ValidationError as error:
        raise wrong(operation, name, str(error)) from None


def stated_state(operation: Operation) -> State:
    """What `x-troth-state` says, with nothing set if it is absent or off."""
    return correction(operation, STATE, State) or State()


def wrong(operation: Operation, name: str, cause: str) -> TrothError:
    return TrothError(f"{name} of {operation.method} {operation.path}: {cause}.")


def place_of(text: str) -> Place:
    """`data.items` as a place. An empty text is the whole body."""
    return tuple(text.split(".")) if text else ()

"""The faults on offer."""

from functools import partial

from troth.spec import TrothError

from .catalogue import MODELS
from .service import mock

# A fault that ends in a refusal, and one that strikes the work of a request that was accepted.
_refusing = partial(mock.fault, arguments=())
_in_work = partial(mock.fault, arguments=(), on_success=True)


def _check_place(argument: str) -> None:
    if not (argument.isascii() and argument.isdecimal() and argument[0] != "0"):
        raise TrothError(f"A place on the usual board is from 1 to {len(MODELS)}, not {argument!r}.")


# These refuse a request whose board is too small, so one that waited for a success might wait for ever.
_at_place = partial(mock.fault, arguments=_check_place)

MODEL_FAILS = _at_place("model-fails", "The board's first model, or its Nth with `=N`, fails for good.")
ALL_MODELS_FAIL = _in_work("all-models-fail", "Every model fails, and nothing is charged.")
MODEL_FALLS_BACK = _at_place(
    "model-falls-back", "The first model's fallback answers, or the Nth's with `=N`."
)
MODEL_HANGS = _at_place("model-hangs", "The first model, or the Nth with `=N`, is silent until given up.")
SYNTHESIZER_FAILS = _in_work("synthesizer-fails", "The board answers, and the synthesis fails.")
INTERNAL_ERROR = _refusing(
    "internal-error", "A 500 `internal`, or in a stream an `error` frame of that code."
)

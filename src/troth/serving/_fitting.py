"""Filling in what the document requires and nobody has given."""

from collections.abc import Mapping

from troth._json import Json
from troth.spec._document import Part


def fit(part: Part, wanted: Json = None, *, name: str = "") -> Json:
    """A valid value for a body or a header, as near to `wanted` as its schema allows."""
    # Imported here, since most mocks never need it and all would pay for it at start.
    from troth._samples import sample
    from troth._samples.drafts import ANY

    return sample(
        part.view, part.pointer, ANY if wanted is None else wanted, name=name, lean=wanted is not None
    )


def with_required(declared: Mapping[str, Part], given: Mapping[str, str]) -> dict[str, str]:
    """The given headers, and a value for each other one that is required."""
    present = {name.lower() for name in given}
    made = {
        name: part.style.write_text(fit(part, name=name))
        for name, part in declared.items()
        if part.required and name.lower() not in present
    }
    return made | dict(given)

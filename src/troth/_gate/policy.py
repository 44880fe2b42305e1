"""Which requests are harmless to a deployment. docs/safety.md has the table that this module applies.

A request is withheld unless it can be shown to be harmless, from what its operation does and from where each
of its identifiers came from. To let more through, tell the `Provenance` more: `invent` a value before it is
used, `claim` a resource that was proved new, or add a receiver to `own_hosts`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from troth._gate.addresses import has_live_url, reaches_somebody
from troth._gate.effects import Kind, kind_of, reaches_past_its_target
from troth._gate.identifiers import FILE_NAMING, Identifier, Inspection, Use
from troth._gate.provenance import Origin, Provenance
from troth._gate.switches import sweeping_omissions, switches
from troth._gate.upserts import collisions
from troth._inference import Confidence
from troth._inference.names import plain, words
from troth.history._record import SkipReason

OriginOf = Callable[[Identifier], Origin]


class Risk(Enum):
    CHANGES_OTHERS = "changes something that was given or found"
    SWEEPING = "changes settings, or commands a whole account or collection"
    REFERS_TO_FOUND = "creates under something that was found, or refers to it"
    UNPROVEN_SEARCH = "only reads as a search or a calculation"
    REACHES_OUT = "names an address at which somebody could be reached"


@dataclass(frozen=True)
class Objection:
    risk: Risk
    culprit: str = ""  # the parameter or the field

    @property
    def is_lifted_when_disposable(self) -> bool:
        return self.risk in (Risk.REFERS_TO_FOUND, Risk.UNPROVEN_SEARCH)

    def reason(self, operation: str) -> SkipReason:
        """In words, with the option that would let the request through."""
        if self.risk is Risk.REFERS_TO_FOUND:
            return SkipReason(
                f"a throwaway deployment, as the run did not make {self.culprit}", "--disposable"
            )
        if self.risk is Risk.UNPROVEN_SEARCH:
            return SkipReason("a throwaway deployment, as its method does not make it a read", "--disposable")
        wanted = {
            Risk.CHANGES_OTHERS: f"permission to change what the run did not make, in {self.culprit}",
            Risk.SWEEPING: "permission to change settings, or a whole account or collection",
            Risk.REACHES_OUT: f"permission to send an address in {self.culprit} that could reach somebody",
        }
        return SkipReason(wanted[self.risk], "--include", f"'{operation}'" if " " in operation else operation)


def objections(request: Inspection, provenance: Provenance) -> list[Objection]:
    """All that speaks against a request that is not a read."""
    known = {id(each.value) for each in request.identifiers}
    # Whatever its field is called, a value that is the key of something refers to that.
    by_value = [
        Identifier(value, Use.REFERENCE, "")
        for value in request.values
        if id(value) not in known and provenance.seen_ids.is_key(value.text)
        if value.value not in value.schema.values
    ]
    identifiers = [*request.identifiers, *by_value]
    found = _Table(request, provenance, lambda each: provenance.origin(each, request), identifiers).apply()
    # A create with a name that is taken may overwrite what has that name. So may the move of a file.
    is_create = kind_of(request.spec, request.operation) is Kind.CREATE
    names = (value for value in request.values if is_create or plain(value.name) in FILE_NAMING)
    taken = (value for value in names if provenance.seen_ids.is_taken(request.noun, value))
    return found + [Objection(Risk.CHANGES_OTHERS, str(v)) for v in taken if not provenance.mark_in(v.text)]


def value_objections(
    request: Inspection, provenance: Provenance, is_read: bool, is_generated: bool
) -> list[Objection]:
    """The values that are no identifiers, and would touch what is not ours all the same."""
    culprits = list(map(str, switches(request, is_read)))
    if not is_read:
        culprits += sweeping_omissions(request)
    if is_generated and not is_read:  # a scenario's author knows what their own create matches on
        culprits += collisions(request, provenance)
    return [Objection(Risk.CHANGES_OTHERS, each) for each in culprits]


def address_objections(request: Inspection, provenance: Provenance, is_read: bool) -> list[Objection]:
    """In a read, an address is a filter as a rule. A URL may be fetched all the same."""
    is_live = has_live_url if is_read else reaches_somebody
    live = [value for value in request.values if is_live(value, provenance.own_hosts)]
    in_path = (each.value for each in request.path if not provenance.seen_ids.is_key(each.value.text))
    live += [value for value in in_path if has_live_url(value, provenance.own_hosts)]
    return [Objection(Risk.REACHES_OUT, str(value)) for value in live if not provenance.is_given(value.text)]


def forecast(request: Inspection, provenance: Provenance) -> list[Objection]:
    """What would speak against a plain request, once the run had made all that it can for it."""
    collections = request.structure.by_route.values()
    known = {each.noun for each in collections}
    makeable = {each.noun for each in collections if each.all("create")}

    def likely_origin(identifier: Identifier) -> Origin:
        if identifier.use is not Use.KEY and provenance.given_for(identifier):
            return Origin.GIVEN
        if identifier.noun in makeable:
            return Origin.OURS
        needs_live_value = identifier.use is Use.REFERENCE and identifier.noun in known
        return Origin.FOUND if identifier.use is Use.PATH or needs_live_value else Origin.MADE_UP

    return _Table(request, provenance, likely_origin, request.identifiers).apply()


class _Table:
    def __init__(
        self, request: Inspection, provenance: Provenance, origin: OriginOf, identifiers: list[Identifier]
    ) -> None:
        self._request, self._provenance, self._origin = request, provenance, origin
        self._keys = [each for each in identifiers if each.use is Use.KEY]
        self._references = [each for each in identifiers if each.use is Use.REFERENCE]

    def apply(self) -> list[Objection]:
        request = self._request
        kind = kind_of(request.spec, request.operation)
        overwritten = [each for each in self._keys if not self._origin(each).is_safe]
        found = [Objection(Risk.CHANGES_OTHERS, str(each.value)) for each in overwritten]
        if kind is Kind.CHANGE:
            found += self._target()
        else:
            found += self._referring(self._parents(request.path))
        if kind is Kind.SEARCH and not any(self._origin(each).is_safe for each in request.path):
            found.append(Objection(Risk.UNPROVEN_SEARCH))
        return found + self._referring(self._references)

    def _target(self) -> list[Objection]:
        """An update, a delete or a command must be aimed at something that is ours or made up."""
        if reaches_past_its_target(self._request.operation):
            return [Objection(Risk.SWEEPING)]
        path = self._request.path
        while path and self._origin(path[-1]) is Origin.MADE_UP and self._request.is_argument(path[-1]):
            path = path[:-1]
        if path and self._origin(path[-1]).is_safe:
            return self._referring(self._parents(path[:-1])) if self._may_add(path[-1]) else []
        if pins := self._pins():
            all_ours = all(self._origin(each) is Origin.OURS for each in pins)
            return [] if all_ours else self._referring(self._parents(path))
        if not path:
            return [Objection(Risk.SWEEPING)]
        if any(self._origin(each).is_safe for each in path) and self._is_link():
            return self._referring(self._parents(path))
        return [Objection(Risk.CHANGES_OTHERS, str(path[-1].value))]

    def _may_add(self, target: Identifier) -> bool:
        """Whether it may put something under the parents, as `PUT /users/{user}/roles/{role}` does."""
        request = self._request
        if request.operation.method not in ("PUT", "POST") or not request.ends_in_variable:
            return False
        if target.resource and self._provenance.owns(target.resource):
            return False
        return not (self._origin(target) is Origin.OURS and self._is_firm_update())

    def _is_link(self) -> bool:
        """Whether it only ties its last variable to its parent: `PUT /teams/{team}/members/{user}`.

        Any other write could reach the thing itself, since a server may ignore the parent in a path.
        """
        request = self._request
        return request.operation.method == "PUT" and request.ends_in_variable and not self._is_firm_update()

    def _pins(self) -> list[Identifier]:
        """The keys in a body or a query that confine the request to single resources of its collection."""
        request = self._request
        if request.subject is None or self._asks_for_all():
            return []
        doubted = {problem.field[:1] for problem in request.inputs.problems}
        pins = [each for each in self._keys if each.noun == request.subject.noun]
        if () in doubted or any(each.value.place[:1] in doubted for each in pins):
            return []  # a server may ignore a filter that it cannot read
        is_keyed = self._is_firm_update() and any(request.is_own_key(each.value) for each in pins)
        is_ours = all(self._origin(each) is Origin.OURS and request.is_own_key(each.value) for each in pins)
        return pins if is_keyed or is_ours or all(each.value.required for each in pins) else []

    def _asks_for_all(self) -> bool:
        inputs = self._request.inputs
        options = inputs.query | (inputs.body if isinstance(inputs.body, dict) else {})
        return any(
            value and {"all", "everything"}.intersection(words(name)) for name, value in options.items()
        )

    def _is_firm_update(self) -> bool:
        action = self._request.action
        return action is not None and action.role == "update" and action.support >= Confidence.FIRM

    def _parents(self, path: list[Identifier]) -> list[Identifier]:
        """Those after the last that is ours or made up. Whose that one is under does not matter."""
        safe = [index for index, each in enumerate(path) if self._origin(each).is_safe]
        return path[safe[-1] + 1 :] if safe else path

    def _referring(self, identifiers: list[Identifier]) -> list[Objection]:
        found = (each for each in identifiers if self._origin(each) is Origin.FOUND)
        return [Objection(Risk.REFERS_TO_FOUND, str(each.value)) for each in found]

"""Checking a contract against its document. A mistyped name must not switch a safeguard off."""

from collections.abc import Iterable

from troth._errors import TrothError, unknown_name
from troth._gate.needs import check_need
from troth._gate.settings import EFFECTS, KEY_VARIABLES, matches
from troth.checking._contract import Contract, Made, Script
from troth.checking._general import general_promises
from troth.spec import Spec


def validate_contract(contract: Contract, spec: Spec) -> Contract:
    """Return the contract, or raise if it names an operation, effect, need or promise that there is not."""
    for name, builtin in (("own_effects", EFFECTS), ("credentials", KEY_VARIABLES)):
        if taken := sorted(set(getattr(contract, name)) & set(builtin)):
            raise TrothError(f"In contract.{name}: every API has {taken[0]!r} already.")
    _check_names("contract.effects", "operation", contract.effects, spec.operations)
    _check_names("contract.optional", "operation", contract.optional, spec.operations)
    for operation, label in contract.effects.items():
        place = f"contract.effects[{operation!r}]"
        if not isinstance(label, str) or not label.split():
            raise TrothError(f'In {place}: give the effects as one text, such as "write spend".')
        _check_names(place, "effect", label.split(), [*EFFECTS, *contract.own_effects])
    promises = [*contract.promises, *(each.id for each in general_promises(spec, contract))]
    for kind, scripts in (("scenario", contract.scenarios), ("move", contract.moves)):
        for script in scripts.values():
            try:
                _check_script(contract, script, promises)
            except TrothError as error:
                raise TrothError(f"In the {kind} {script.name}: {error}") from None
    return contract


def _check_names(place: str, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise TrothError(f"In {place}: {unknown_name(kind, unknown[0], known)}")


def _check_script(contract: Contract, script: Script, promises: list[str]) -> None:
    for need in sorted(script.needs):
        check_need(need, contract)
    for pattern in script.aims:
        if pattern not in promises and not matches([pattern], *promises):
            raise unknown_name("promise", pattern, promises)
    kinds = {move.makes for move in contract.moves.values() if move.makes}
    for parameter in script.parameters.values():
        if isinstance(parameter, Made) and parameter.kind not in kinds:
            raise unknown_name("kind of thing", parameter.kind, kinds)

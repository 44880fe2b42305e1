"""The search for a request that works, from one refusal to the next."""

from dataclasses import replace

from troth._gate.needs import Withheld
from troth._gate.slots import slots_of
from troth._generation.recipes import (
    Basis,
    Fix,
    Remedy,
    best_recipe,
    first_recipes,
    inputs_of,
    working_recipes,
)
from troth._generation.repair import Refusal, fixes_for
from troth._json import Json
from troth.checking._contract import Draft
from troth.checking._run import Run
from troth.spec import Operation
from troth.spec._places import Place

MAX_TRIES = 10  # for one success
MAX_FIXES = 5  # before another start is tried
_DEEPEST = 3  # of the fields that a refusal may name


class Attempts:
    """`recipe` and `extras` say what to try next."""

    def __init__(self, run: Run, operation: Operation, extras: dict[Place, Json], chooses_key: bool) -> None:
        self.recipe = best_recipe(run, operation)
        self.extras = extras
        self.chooses_key = chooses_key  # it is a create whose path lacks the key
        self._run = run
        self._is_proven = operation.id in working_recipes(run)
        start = (self.recipe.start, self.recipe.example)
        self._starts = [each for each in first_recipes(run, operation) if (each.start, each.example) != start]
        self._tried: list[Fix] = []
        self._rounds_of_fixes = 0
        slots = slots_of(run.spec)
        self._may_change_key = chooses_key and slots.referent(slots.of(operation)[-1]) is not None

    def after(self, refusal: Refusal, draft: Draft) -> bool:
        """Change what the refusal points at, or else try something new. Returns whether it could."""
        if self._drop_extras(refusal):
            return True
        if self._may_change_key and refusal.status in (404, 422):
            self._may_change_key = False
            self.recipe = replace(self.recipe, has_other_key=not self.recipe.has_other_key)
            return True
        if (self._rounds_of_fixes < MAX_FIXES or not self._starts) and self._fix(refusal, draft):
            return True
        if not self._starts or (self._is_proven and refusal.status == 404):
            return False
        self.recipe, self._tried, self._rounds_of_fixes = self._starts.pop(0), [], 0
        return True

    def after_objection(self, withheld: Withheld, draft: Draft) -> bool:
        """A value that troth did not make up may be the name of something that is there."""
        is_copied = self.recipe.start in (Basis.USERS, Basis.EXAMPLE) or bool(self.recipe.fixes)
        culprit = Refusal(409, withheld.gaps[0].missing.rpartition(" ")[2])  # the reason ends with the field
        is_field = any(map(culprit.names, inputs_of(self._run, draft, _DEEPEST)))
        return is_copied and is_field and self.after(culprit, draft)

    def _drop_extras(self, refusal: Refusal) -> bool:
        """Those that are blamed, or else all but the first, or else that one."""
        blamed = [place for place in self.extras if refusal.mentions(str(place[-1]))]
        if not self.extras or (not blamed and refusal.wants_more and not self._is_proven):
            return False
        kept = [place for place in self.extras if place not in blamed] if blamed else list(self.extras)[:1]
        self.extras = {} if len(kept) == len(self.extras) else {place: self.extras[place] for place in kept}
        return True

    def _fix(self, refusal: Refusal, draft: Draft) -> bool:
        by_input = fixes_for(refusal, draft, inputs_of(self._run, draft, _DEEPEST))
        nexts = (next((fix for fix in some if fix not in self._tried), None) for some in by_input)
        chosen = list(filter(None, nexts))
        if not chosen:
            return False
        depth = len(chosen[0].input.place)
        additions = [fix for fix in chosen if fix.remedy is Remedy.SAMPLE and len(fix.input.place) == depth]
        chosen = additions if additions and refusal.wants_all_it_names else chosen[:1]
        self._tried += chosen
        changed = {fix.input for fix in chosen}
        kept = (fix for fix in self.recipe.fixes if fix.input not in changed or fix.remedy is Remedy.SAMPLE)
        self.recipe = replace(self.recipe, fixes=(*kept, *chosen))
        self._rounds_of_fixes += 1
        return True

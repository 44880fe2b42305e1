"""What is made of a round's answers: reactions, the claim map and the takeaway."""

from collections.abc import Sequence

from troth.serving import prose
from troth.spec import Json

from .answers import Answer
from .replays import fingerprint
from .sessions import Round, Steer

_COMMENTS = {
    "KEEP": "Agreed, and worth keeping in view.",
    "CORE": "The rest of the decision rests on this.",
    "EXPLORE": "Plausible, but it needs figures.",
    "CHALLENGE": "I doubt that this holds for a small team.",
    "SHIFT": "This changes what we should be asking.",
}
_AGREEING = ("KEEP", "CORE")


class Artifacts:
    """Those of one ready round. Each model reacts to the claim of each of its peers."""

    def __init__(self, round: Round, answers: Sequence[Answer]) -> None:
        self._round = round
        self._finals = {answer.model.id: answer for answer in answers if not answer.turn.error_code}
        self._claims: dict[tuple[str, str], Json] = {}
        self.snippets: dict[str, list[Json]] = {model: [] for model in self._finals}
        for author in self._finals.values():
            for reader in self._finals.values():
                if reader is not author:
                    self._react(reader, author)
        # Made before any moderator reacts, since a takeaway is frozen when it is written.
        self.takeaway = self._sum_up() if round.takeaway else None

    @property
    def claim_map(self) -> Json:
        if not self._claims:
            return None
        return {"claims": list(self._claims.values())}

    def take_steer(self, steer: Steer) -> bool:
        """Add a later round's snippet as the moderator's position, if it quotes this round."""
        answer = self._finals.get(steer.quoted_model)
        if answer is None or steer.quote not in answer.text:
            return False
        self._add_position(steer, "moderator")
        return True

    def _react(self, reader: Answer, author: Answer) -> None:
        kind = reader.chance.choice(list(_COMMENTS))
        reaction = Steer(kind, author.claim, author.model.id, _COMMENTS[kind])
        confidence = reader.chance.randrange(50, 91) / 100
        self.snippets[reader.model.id].append(reaction._asdict() | {"comment_confidence": confidence})
        self._add_position(reaction, reader.model.id)

    def _add_position(self, reaction: Steer, reactor: str) -> None:
        quoted = reaction.quoted_model, reaction.quote
        if quoted not in self._claims:
            self._claims[quoted] = {
                "id": "claim_" + fingerprint(self._round.id, *quoted).hex()[:16],
                "quote": reaction.quote,
                "originator": reaction.quoted_model,
                "positions": [],
                "reaction_count": 0,
            }
        claim = self._claims[quoted]
        claim["positions"].append({"model": reactor, "type": reaction.type, "comment": reaction.comment})
        claim["reaction_count"] += 1

    def _sum_up(self) -> Json:
        items = []
        for model, answer in self._finals.items():
            claim = self._claims.get((model, answer.claim))
            items.append(
                {
                    "question": f"What is {answer.model.name}'s main point?",
                    "answer": answer.claim,
                    "consensus": _consensus(
                        [position["type"] for position in claim["positions"]] if claim else []
                    ),
                    "claim_ids": [claim["id"]] if claim else [],
                }
            )
        surest = max(self._finals.values(), key=lambda answer: answer.confidence)
        bottom_line = f"On “{prose.topic(self._round.prompt)}”, one point stands out. {surest.claim}"
        return {"version": "2", "bottom_line": bottom_line, "items": items}


def _consensus(reactions: list[str]) -> str:
    agreeing = sum(reaction in _AGREEING for reaction in reactions)
    if "CHALLENGE" in reactions:
        return "contested"
    if not agreeing:
        return "unresolved"
    return "unanimous" if agreeing == len(reactions) else "majority"

"""The roles and the models that a council is made of. The models are made up."""

from typing import NamedTuple


class Role(NamedTuple):
    name: str
    category: str
    concern: str
    cues: str  # the starts of words that make the planner call on it


class Model(NamedTuple):
    display_name: str
    tier: str
    orchestrator: bool  # whether it can chair a debate


ROLES = {
    "technology": Role("Tech Lead", "engineering", "what it takes to build and run", "api|code|data|migrat"),
    "strategy": Role("Strategist", "business", "where it leads in three years", "compet|grow|market|strateg"),
    "finance": Role("Finance Lead", "business", "what it costs and what it returns", "bill|budget|cost|pric"),
    "legal": Role("Legal Counsel", "governance", "duties and liability", "complian|contract|law|legal|licen"),
    "security": Role("Security Lead", "engineering", "what could be abused", "attack|privacy|risk|secur"),
    "product": Role("Product Manager", "business", "what users would notice", "custom|feature|product|user"),
}

MODELS = {
    "alder/alder-mini": Model("Alder Mini", "fast", True),
    "birch/birch-flash": Model("Birch Flash", "fast", False),
    "alder/alder-2": Model("Alder 2", "balanced", True),
    "birch/birch-pro": Model("Birch Pro", "balanced", False),
    "cedar/cedar-3": Model("Cedar 3", "balanced", False),
    "alder/alder-max": Model("Alder Max", "deep", True),
    "cedar/cedar-reasoner": Model("Cedar Reasoner", "deep", False),
}


def models_of(tier: str) -> list[str]:
    """The first of them can chair."""
    return [name for name, model in MODELS.items() if model.tier == tier]

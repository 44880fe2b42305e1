"""Sessions that nobody joins: a simulated caller's, and those of a lived-in workspace."""

from random import Random

from troth.serving import World, prose

from .account import Workspace
from .activity import Activity
from .audio import blocks_for
from .session import Session

QUESTIONS = (
    "Should we move the delivery to Thursday?",
    "Is the annual plan worth it for a team of five?",
    "Can we keep our old phone numbers?",
    "Do we need a second supplier for the winter?",
    "Would a later appointment suit the clinic better?",
)
PAST_SESSIONS = 23


def answer_to(world: World, question: str) -> str:
    return " ".join(prose.sentences(question, world.chance(prose.topic(question)), points=0))


def play(
    world: World, session: Session, start: float, random: Random, greeting: str = "", audible: bool = True
) -> None:
    """Fill the time up to the session's end with two questions and their answers."""
    activity = session.activity
    step = (session.ends - start) / 5
    if greeting:
        activity.greeted = True
        activity.agent(start, greeting, audible, random)
    for index, question in enumerate(random.sample(QUESTIONS, 2)):
        activity.user(start + (2 * index + 1) * step, question, blocks_for(question), random)
        activity.agent(start + (2 * index + 2) * step, answer_to(world, question), audible, random)


def add_past_sessions(world: World, workspace: Workspace) -> None:
    random = world.chance("past", workspace.name)
    for hours in range(PAST_SESSIONS, 0, -1):
        start = world.clock.now() - 3600 * hours
        session = Session(
            world.uuid(), start, Activity(start, True), "gemini", "gemini-live", secret=world.hex()
        )
        session.end(start + random.randint(20, 300), "error" if hours % 7 == 0 else "completed")
        if hours % 5:
            play(world, session, start, random)
        workspace.add(session)

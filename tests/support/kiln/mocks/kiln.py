from dataclasses import dataclass
from itertools import islice

import msgspec

from troth.serving import Account, Event, Mock, Refusal, Reply, Resource, Timeline, iso

STATES = ("loading", "hot", "cooling", "cold")


class Settings(msgspec.Struct):
    fuel: int = 10_000
    motto: str = ""


@dataclass
class Firing:
    fields: dict
    life: Timeline

    def at(self, now):
        return self.fields | {"state": self.life.at(now)}


class Potter(Account):
    def __init__(self, name):
        super().__init__(name, Settings())
        self.firings = {}

    def firing(self, call):
        if call.path["id"] not in self.firings:
            raise Refusal(404, "not_found", f"There is no firing {call.path['id']}.")
        return self.firings[call.path["id"]]

    def resources(self, now):
        for firing in reversed(self.firings.values()):
            yield Resource("firing", firing.fields["name"], firing.life.at(now))


class Kiln(Mock):
    key_prefix = "kiln_"
    body_limit = 2**16
    free_text = ("message",)

    def new_account(self, world, name):
        return Potter(name)


mock = Kiln()
CRACKS = mock.fault("cracks", "The pot is named after its crack.", "fire")
mock.fault("no-fuel", "The fuel has run out.", "fire", refuse=lambda call: Refusal(402, "no_fuel"))
UPPER_SHELF = mock.variant("upper-shelf", "Pots stand in the second row.")


@mock.operation("fire")
def fire(call, potter):
    world, life = call.world, Timeline(call.now, STATES[0])
    for state in islice(STATES, 1, None):
        life.then(world.takes(quick=0.1, real=600), state)
    potter.settings.fuel -= 1
    fields = {
        "id": world.uuid(),
        "name": f"crack {call.faults[CRACKS]}" if CRACKS in call.faults else call.body["name"],
        "created_at": iso(call.now),
        "ticket": f"{call.base_url}/ticket",
        "labels": call.body.get("labels", {}),
        "shelf": {"row": 2 if world.has_variant(UPPER_SHELF) else 1},
        "cones": [{"number": 6}],
    }
    firing = potter.firings[fields["id"]] = Firing(fields, life)
    return Reply(201, firing.at(call.now))


@mock.operation("look")
def look(call, potter):
    return Reply(200, potter.firing(call).at(call.now))


@mock.operation("watch")
def watch(call, potter):
    firing, clock = potter.firing(call), call.world.clock

    async def events():
        for state in STATES:
            await clock.sleep_until(firing.life.start_of(state))
            yield Event("firing", firing.fields | {"state": state})

    return Reply.stream(events())


@mock.operation("talk")
def talk(call, potter):
    async def echo(connection):
        while (text := await connection.receive()) is not None:
            await connection.send({"heard": text, "message": "Go on."})

    return Reply.socket(echo)


@mock.operation("whoami")
def whoami(call, potter):
    return Reply(200, {"name": potter and potter.name})


@mock.page("GET", "/ticket")
def ticket(call, _):
    script = "fetch('/_troth/reset', {method: 'POST'})"
    return Reply(200, f"<h1>Ticket</h1><script>{script}</script>", media_type="text/html")

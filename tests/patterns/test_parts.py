from troth.checking import holds
from troth.patterns import Dialogue, Event, Pattern, schema


def test_a_dialogue_goes_by_place_where_times_are_equal():
    events = [Event(place, 0, kind, {}) for place, kind in enumerate(["ping", "pong", "ping", "end"])]
    talk = Dialogue(None, events=events)

    assert talk.all("ping", "end") == [events[0], *events[2:]]
    assert talk.first("ping", after=events[0]) is events[2]
    assert talk.first("pong", after=events[1]) is None
    assert talk.between(events[1], events[3]) == events[1:3]
    assert talk.between(None, None) == events


def test_a_promise_for_each_thing_takes_a_mappings_values_and_spreads_a_tuple(contract):
    @Pattern(contract).for_each(lambda history: {"a": (1, 2), "b": (4, 3)}, "rises", cites=schema("Job.at"))
    def rises(history, first, second):
        """The second is the larger."""
        yield holds(first < second, "a rise", second)

    promise = contract.promises["rises"]

    assert [each.held for each in promise.judge(None)] == [True, False]
    assert (promise.sentence, promise.topic) == ("The second is the larger.", "Test parts")
    assert promise.cites == ("#/components/schemas/Job/properties/at",)

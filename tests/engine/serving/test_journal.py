import pytest

from support.kiln import talk
from troth.serving import Reply
from troth.serving._journal import LONGEST_STREAM, MAX_BYTES, MAX_ENTRIES, MAX_MESSAGES, Entry, Journal
from troth.spec import Request


def filled(count, **request):
    journal = Journal()
    for _ in range(count):
        journal.add(Entry(Request("POST", "/", **request), None, 0))
    return journal


def test_an_entry_holds_the_request_and_its_reply(kiln):
    firing = kiln.fire()
    kiln.client.get("/pots")
    first, second = kiln.world.journal
    assert (first.number, first.operation, first.account, first.status) == (1, "fire", "test", 201)
    assert (first.sent, first.json) == ({"name": "Jug"}, firing)
    assert first.started == first.ended == kiln.world.clock.now()
    assert (second.operation, second.account, second.status) == (None, None, 404)
    assert kiln.world.journal.of("fire") == [first]


def test_an_entry_holds_a_whole_stream_and_a_sockets_messages(open_kiln):
    kiln = open_kiln(pace="instant")
    with kiln.watch(kiln.fire()) as stream:
        assert stream.read() == kiln.world.journal[-1].body
    talk(kiln.world.url, "hello")
    said = [(sender, text) for _, sender, text in kiln.world.journal[-1].messages]
    assert said == [("client", "hello"), ("server", '{"heard":"hello","message":"Go on."}')]


def test_the_oldest_entries_make_room():
    journal = filled(MAX_ENTRIES + 5)
    assert (len(journal), journal.total, journal[0].number) == (MAX_ENTRIES, MAX_ENTRIES + 5, 6)
    assert [journal.numbered(n) for n in (5, 6, MAX_ENTRIES + 6)] == [None, journal[0], None]


@pytest.mark.parametrize("part", ["body", "query", "headers"])
def test_every_part_of_a_request_counts_toward_the_limit_in_bytes(part):
    text = "x" * (MAX_BYTES // 4)
    value = {"body": text.encode(), "query": text, "headers": {"x-note": text}}[part]
    assert len(filled(10, **{part: value})) == 3


def test_the_newest_entry_stays_however_large():
    assert [entry.number for entry in filled(2, body=bytes(MAX_BYTES + 1))] == [2]


def test_an_entry_that_the_journal_does_not_hold_takes_no_room_in_it():
    journal = filled(3)
    journal.grow(filled(1)[0], 2 * MAX_BYTES)
    assert len(journal) == 3


def test_a_long_stream_is_sent_whole_and_kept_in_part(open_kiln):
    async def comments():
        for _ in range(5):
            yield b":" * 2**20

    kiln = open_kiln(handlers={"watch": lambda call, _: Reply.stream(comments())})
    assert len(kiln.client.get("/firings/x/events").content) == 5 * 2**20
    assert (len(kiln.world.journal[0].body), kiln.world.journal[0].clipped) == (LONGEST_STREAM, True)


def test_a_long_talk_is_kept_in_part():
    journal = filled(1)
    for _ in range(MAX_MESSAGES + 1):
        assert not journal[0].clipped
        journal.note_message(journal[0], 0, "client", "hello")
    assert (len(journal[0].messages), journal[0].clipped) == (MAX_MESSAGES, True)

from random import Random

from troth.history import Span
from troth.patterns import Series, series


def test_a_series_agrees_with_comparing_every_pair():
    chance = Random(0)
    for _ in range(50):
        starts = [chance.randrange(20) for _ in range(chance.randrange(1, 9))]
        spans = [Span(started=start, ended=start + chance.randrange(4)) for start in starts]
        rank = {span: chance.random() for span in spans}
        found = Series(spans)
        peaks = {later: earlier for earlier, later in found.peaks(rank.get)}
        for span in spans:
            earlier = [other for other in spans if other.before(span)]
            later = [other for other in spans if span.before(other)]

            assert getattr(found.before(span), "ended", None) == max(
                (each.ended for each in earlier), default=None
            )
            assert getattr(found.after(span), "started", None) == min(
                (each.started for each in later), default=None
            )
            assert found.touching(span) == sum(map(span.overlaps, spans))
            assert peaks.get(span) is max(earlier, key=rank.get, default=None)


def test_a_burst_lasts_as_long_as_its_longest_request():
    long, short, inside, after = (Span(started=a, ended=b) for a, b in [(0, 9), (1, 2), (5, 6), (10, 11)])

    assert Series([after, inside, short, long]).bursts() == [[long, short, inside], [after]]


def test_looking_a_key_up_does_not_add_it():
    index = series([Span(started=0, ended=1)], lambda span: "known")

    assert len(index["unknown"]) == 0
    assert list(index) == ["known"]

"""The rule on polling."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping

from troth.checking import Finding, holds
from troth.conduct._hooks import Ending
from troth.history import Exchange, History

SPARE_READS = 2  # a client may well fetch a result again
LONGEST_PAUSE = 30  # seconds, after which a read is no longer part of a loop


def stops_polling(endings: Mapping[str, Ending], history: History) -> Iterator[Finding]:
    """The client stops polling a job once it has seen it end."""
    # A write may have set the job going again, or changed what it shows.
    writes = history.group(_subject, (each for each in history if each.request.method != "GET"))
    written = {subject: [each.started for each in group] for subject, group in writes.items()}
    for polls in history.group(lambda each: (each.caller, each.request.path), history.of(*endings)).values():
        write_times = written.get(_subject(polls[0]) or (), [])
        for reads in _reads_after_the_end(endings[polls[0].operation], polls, write_times):
            more = len(reads) - 1
            expected = f"at most {SPARE_READS} more reads of a job that has ended"
            evidence = reversed(reads[: SPARE_READS + 2])
            yield holds(more <= SPARE_READS, expected, f"{more} more", *evidence, cause=reads[0].operation)


def _reads_after_the_end(ending: Ending, polls: list[Exchange], writes: list[float]) -> list[list[Exchange]]:
    """Each unbroken series of one job's polls that show the same end."""
    series: list[list[Exchange]] = []
    end = None  # what the latest series shows, while it goes on
    for poll in polls:
        shown = None
        if poll.status == 304:
            shown = end
        elif poll.ok and poll.json:
            shown = ending(poll)
        if end is not None and shown == end and _goes_on(series[-1][-1], poll, writes):
            if series[-1][-1].before(poll):
                series[-1].append(poll)
            continue
        end = shown
        if end is not None:
            series.append([poll])
    return series


def _subject(exchange: Exchange) -> tuple[str, ...] | None:
    return tuple(map(str, exchange.path.values())) or None


def _goes_on(last: Exchange, poll: Exchange, writes: list[float]) -> bool:
    undisturbed = bisect_left(writes, last.started) == bisect_left(writes, poll.ended)
    return undisturbed and poll.started - last.ended <= LONGEST_PAUSE

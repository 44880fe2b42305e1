"""Work that goes on after its create has been answered."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress

from troth._inference.names import singular, words
from troth._inference.outputs import ENVELOPES, ROWS, counted_by
from troth._json import Json, decode_json_or_none
from troth.checking import Exchange, Finding, History, Run, Skip, get_path, holds, witness
from troth.patterns._lag import if_complete, look_twice, unless_lagging
from troth.patterns._lifecycle import Lifecycle
from troth.patterns._observations import Observation
from troth.patterns._pattern import Cites, Judgement
from troth.patterns._records import RecordHistory, Records
from troth.patterns._values import is_number, is_state, same
from troth.patterns._witnesses import breach

PATIENCE = 15  # seconds for which a job on a deployment is followed
FIRST_PAUSE = 0.03
MAX_CHOICES = 3  # further jobs, each with another option
# An event with one of these names may only mean that the stream is over.
_CLOSING = {"done", "end", "complete", "completed", "finished", "close", "error"}
_PAGING = {"next", "more", "cursor", "page", "limit", "truncated"}
_NOT_READY = (202, 404, 409, 425)


class Jobs(Lifecycle[Observation]):
    """A `Lifecycle` for records whose status moves by itself, with promises about what they leave behind.

    Its scenario follows one job to its end and tries to cancel it then. It cancels a second at once, and
    watches that for as long as the first took. Any other command, such as a retry, starts a job afresh.

    Args:
        records: The jobs. They must have a `read`.
        field: The dotted path of the status in a job.
        succeeded: The status of a job that has done its work.
        ends: Every status that a job never leaves.
        cancel: The ids of the commands that stop a job.
        results: The ids of the reads, beneath a job's path, that give what it made.
        views: The ids of further such reads and streams that say how it went.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        records: Records,
        field: str,
        *,
        succeeded: str,
        ends: Sequence[str],
        cancel: Sequence[str] = (),
        results: Sequence[str] = (),
        views: Sequence[str] = (),
        proves: str = "",
    ) -> None:
        super().__init__(records.contract, records.name, self._observe, proves=proves)
        self._records = records
        self._field = field
        self._succeeded = succeeded
        self._ends = ends
        self._cancel = cancel
        self._results = results
        self._views = [*results, *views]
        records.finish = self.finish

    def agree_with_output(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A job that has succeeded has a result, and its result and its stream say what the job does."""
        sentence = "A finished job's result and its stream agree with it."
        self._add(promise, if_complete(self._judge_output), sentence, cites, says)

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        # A recording may lack the retry that explains a step back.
        super()._add(promise, if_complete(judge), sentence, cites, says)
        self.add_scenario(f"follow_{self.name}", self._play, promise, self.effects(*self._records.creates))

    # Judging.

    def _observe(self, history: History) -> Iterator[Observation]:
        for life in self._records.lives(history):
            restarts = self._restarts(life)
            for read in life.reads:
                seen = self._records.shown(read)
                # A command may take a while to show.
                is_unsure = any(
                    each.started < read.ended and read.started < each.ended + self._records.lag
                    for each in restarts
                )
                if seen.data is not None and not is_unsure:
                    seen.key = life, sum(each.before(read) for each in restarts)
                    yield seen

    def _restarts(self, life: RecordHistory) -> list[Exchange]:
        return [each for each in life.writes if not each.refused and each.operation not in self._cancel]

    def _judge_output(self, history: History) -> Iterator[Finding]:
        records = self._records
        for life in records.lives(history):
            jobs = [records.shown(read) for read in life.reads]
            ended = [job for job in jobs if job.get(self._field) in self._ends]
            if not ended or self._restarts(life) or len({job.get(self._field) for job in ended}) > 1:
                continue
            for view in life.requests:
                is_ours = view.caller == life.made.caller and view.valid and not view.query
                if view.operation not in self._views or not is_ours or not ended[0].before(view):
                    continue
                settled = ended[0].before(view, by=records.lag)
                for finding in self._judge_view(ended[-1], view):
                    cause = f"{view.operation} disagrees with its job"
                    yield unless_lagging(settled, finding._replace(cause=cause))

    def _judge_view(self, job: Observation, view: Exchange) -> Iterator[Finding]:
        status = job.get(self._field)
        if (
            view.operation in self._results
            and status == self._succeeded
            and (view.ok or view.status in _NOT_READY)
        ):
            wanted, has_result = f"the result of a job that is {status}", view.status not in _NOT_READY
            yield holds(has_result, wanted, f"status {view.status}", view, job.exchange)
        if view.status != 200:
            return
        if view.streamed or isinstance(view.json, list):
            yield from self._judge_events(job, view)
        elif isinstance(view.json, dict):
            yield from self._judge_fields(job, _unwrapped(view))
        if view.operation in self._results and status == self._succeeded:
            yield from self._judge_count(job, view)

    def _judge_events(self, job: Observation, view: Exchange) -> Iterator[Finding]:
        """The last status that the events tell is the job's."""
        if view.operation in self._results:
            return  # its lines are what the job made, and may have states of their own
        events: list[tuple[str, Json]] = [(frame.event, frame.json or frame.data) for frame in view.frames]
        if not events:
            lines = (
                view.json
                if isinstance(view.json, list)
                else map(decode_json_or_none, (view.body or b"").splitlines())
            )
            events = [("", each) for each in lines]
        status, told = job.get(self._field), [self._status_in(name, data) for name, data in events]
        is_closed = any(_CLOSING.intersection(words(name)) for name, _ in events[-1:])
        endings = [each for each in told if each in self._ends]
        if status in endings and (endings[-1] == status or not view.streamed):
            yield witness(view, job.exchange)
        elif endings and status not in endings:
            yield breach(f"events that end with {status}", f"they end with {endings[-1]}", view, job)
        elif view.streamed and not (endings or view.failure) and told and told[-1] and not is_closed:
            yield breach(f"events that end with {status}", f"they end with {told[-1]}", view, job)

    def _status_in(self, name: str, data: Json) -> str | None:
        """The status that an event gives the job, if it gives one."""
        for path in (self._field, f"data.{self._field}", f"job.{self._field}"):
            if isinstance(value := get_path(data, path), str):
                return value
        if data in self._ends:
            return str(data)
        label = name.rpartition(".")[2]
        return label if label in self._ends and label not in _CLOSING else None

    def _judge_fields(self, job: Observation, result: Observation) -> Iterator[Finding]:
        """A field that both have, and that says how the job ended or how much it made, is the same."""
        for name in sorted(job.data.keys() & result.data.keys()):
            ours, theirs = job.get(name), result.get(name)
            is_count = is_number(ours) and is_number(theirs) and counted_by(name) is not None
            if is_count or (is_state(name) and theirs in self._ends):
                yield result.holds(name, same(ours, theirs), f"{ours}, as the job has", job)

    def _judge_count(self, job: Observation, view: Exchange) -> Iterator[Finding]:
        """A job that says how many rows it has made, as `row_count` does, has a result with that many."""
        for name, count in job.data.items():
            noun = counted_by(name)
            if noun and type(count) is int and (lengths := _lengths(view, noun)):
                wanted = f"{count}, as the job's {name} says"
                yield holds(count in lengths, wanted, f"{lengths[0]} in the result", view, job.exchange)

    # Making traffic.

    def finish(self, run: Run, made: Exchange, beside: Sequence[Exchange] = ()) -> Exchange:
        """Poll a job until it has ended, and some others `beside` it. Returns the last read of it."""
        records = self._records
        read, pause, waited = records.find(run, made), FIRST_PAUSE, 0.0
        patience = 20 * PATIENCE if run.can("clock") else PATIENCE
        while records.shown(read).get(self._field) not in self._ends and read.ok:
            if waited > patience:
                raise Skip(f"a job in {self.name} did not end within {patience} s")
            run.sleep(pause)
            waited, pause = waited + pause, pause * (1.5 if run.can("clock") else 1.1)
            read = records.look(run, made)
            for other in beside:
                records.look(run, other)
        return read

    def stop(self, run: Run, made: Exchange) -> None:
        """Try to cancel a job, between two reads."""
        for operation in self._cancel:
            self._records.find(run, made)
            with suppress(Skip):
                self._records.send(run, self._records.request(run, operation, made))
            self._records.look(run, made)

    def collect(self, run: Run, made: Exchange) -> None:
        """Read a job, its results and its streams."""
        records = self._records

        def look() -> None:
            for operation in (records.read, *self._views):
                with suppress(Skip):
                    records.send(run, records.request(run, operation, made))

        look_twice(run, look, self._judge_output, records.lag, len(run.exchanges))

    def _other_choices(self, run: Run, made: Exchange) -> list[dict[str, Json]]:
        """Another choice, such as of a format, may take the work down another path or make it fail."""
        if not run.can("disposable"):
            return []
        sent, found = self._records.sent(made), list[dict[str, Json]]()
        for name, schema in self._records.inputs(run.spec, made.operation).items():
            values = [True] if "boolean" in schema.types else schema.values
            found += [{name: each} for each in values if each != sent.get(name)]
        return found[:MAX_CHOICES]

    def _play(self, run: Run) -> None:
        records, cancelled = self._records, list[Exchange]()
        made = [records.make_with_work(run)]
        scope = records.scope_of(run.spec, made[0])
        for fields in self._other_choices(run, made[0]):
            with suppress(Skip):
                made.append(records.make(run, scope=scope, fields=fields))
        with suppress(Skip):
            if self._cancel:
                cancelled.append(records.make(run, scope=scope))
                self.stop(run, cancelled[0])
        for each in made:
            self.finish(run, each, [other for other in (*made, *cancelled) if other is not each])
        for pause in (0.1, 0.3, 0.8):
            run.sleep(pause)
            for each in (*made, *cancelled):
                records.look(run, each)
        for each in (*made, *cancelled):
            self.collect(run, each)
        self.stop(run, made[0])


def _unwrapped(result: Exchange) -> Observation:
    """A result, without its envelope if it has one."""
    name = next((each for each in ENVELOPES if isinstance(result.get(each), dict)), None)
    return Observation(result, result.get(name), f"{name}.") if name else Observation.of(result)


def _lengths(result: Exchange, noun: str) -> list[int]:
    """How many things of a kind a result can be said to hold."""
    if isinstance(result.json, dict):
        fields = _unwrapped(result).data
        if any(_PAGING.intersection(words(name)) for name in (*result.json, *fields)):
            return []
        return [len(v) for name, v in fields.items() if isinstance(v, list) and singular(name) == noun]
    if noun not in ROWS or "link" in result.headers:
        return []
    if isinstance(result.json, list):
        return [len(result.json)]
    if result.media_type != "text/csv":
        return []
    rows = sum(map(bool, csv.reader(io.StringIO((result.body or b"").decode(errors="replace")))))
    return [rows - 1, rows]  # it may have a heading

"""The operations that read sessions."""

from collections.abc import Callable

from troth.serving import Call, Reply, etags, paginate
from troth.spec import Json, encode_json

from .account import MumoAccount
from .progress import etag, progress_view
from .service import mock, session_of
from .sessions import Session
from .variants import OLDEST_FIRST
from .views import raw_rounds_view, session_view, summary

DEFAULT_PAGE, LARGEST_PAGE = 7, 200
MAX_BYTES_KEPT = 4 * 2**20


class SettledBodies:
    """Bodies that only a write can change. All are dropped when they grow many, so memory stays flat."""

    def __init__(self) -> None:
        self._bodies: dict[object, bytes] = {}
        self._size = 0

    def get(self, call: Call, session: Session, view: Callable[[Call, Session], Json]) -> bytes:
        key = view, session, session.revision, call.base_url
        if key not in self._bodies:
            if self._size > MAX_BYTES_KEPT:
                self._bodies, self._size = {}, 0
            self._bodies[key] = encode_json(view(call, session))
            self._size += len(self._bodies[key])
        return self._bodies[key]


def _body(call: Call, session: Session, view: Callable[[Call, Session], Json]) -> Json:
    if call.now < session.settles:
        return view(call, session)
    return call.world.shared(SettledBodies).get(call, session, view)


@mock.operation("getSession")
def get_session(call: Call, account: MumoAccount) -> Reply:
    return Reply(200, _body(call, session_of(call, account), session_view))


@mock.operation("listRounds")
def list_rounds(call: Call, account: MumoAccount) -> Reply:
    return Reply(200, _body(call, session_of(call, account), raw_rounds_view))


@mock.operation("getRoundProgress")
def get_round_progress(call: Call, account: MumoAccount) -> Reply:
    session = session_of(call, account)
    headers = {"ETag": etag(session, call.now), "Cache-Control": "no-store"}
    if etags.is_not_modified(call, headers["ETag"], exact=True):
        return Reply(304, headers=headers)
    return Reply(200, _body(call, session, progress_view), headers)


@mock.operation("listSessions")
def list_sessions(call: Call, account: MumoAccount) -> Reply:
    limit = min(max(int(call.query.get("limit", DEFAULT_PAGE)), 1), LARGEST_PAGE)
    retired = call.query.get("mode") == "autonomous"
    places = () if retired else account.sessions.places(call.query.get("status"), call.now)
    newest_first = not call.world.has_variant(OLDEST_FIRST)
    page = paginate(places, offset=int(call.query.get("offset", 0)), limit=limit, reverse=newest_first)
    sessions = [account.sessions.in_order[place] for place in page.items]
    items = [summary(session, call.now) | {"round_count": len(session.rounds)} for session in sessions]
    return Reply(200, {"items": items, "total": page.total})

"""What myCouncil asks of its clients."""

from collections.abc import Mapping

from troth.conduct import Conduct, Ending, ends_at
from troth.spec import Spec


class MyCouncil(Conduct):
    # 403 is a spent quota, and 404 a job that is not the caller's: neither passes by itself.
    lasting = Conduct.lasting | {403, 404}

    def endings(self, spec: Spec) -> Mapping[str, Ending]:
        return {"getJob": ends_at(["status"], "complete", "failed")}


conduct = MyCouncil()

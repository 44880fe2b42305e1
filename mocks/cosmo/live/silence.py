"""The silence hooks of one session. Each has a clock and a count of its own."""

from troth.spec import Json

DEFAULT_MULTIPLIER = 2
DEFAULT_COUNT = 3


class Hook:
    def __init__(self, config: Json, now: float) -> None:
        self.action: Json = config["action"]
        self._config = config
        self._seconds: float = config["timeout_seconds"]
        self._max_count = int(config.get("max_count", DEFAULT_COUNT))
        self._since = now
        self._count = 0

    @property
    def due(self) -> float | None:
        if self._count < self._max_count:
            return self._since + self._seconds
        return None

    def restart(self, now: float) -> None:
        self._since = now

    def user_spoke(self, now: float) -> None:
        multiplier = self._config.get("present_multiplier", DEFAULT_MULTIPLIER)
        self._seconds = self._config["timeout_seconds"] * multiplier
        self._since = now
        if self._config.get("reset_mode") == "on_user_speech":
            self._count = 0

    def fire(self, now: float) -> dict[str, Json]:
        """The fields of the event that reports it."""
        self._since, self._count = now, self._count + 1
        return {
            "silence_ms": round(1000 * self._seconds),
            "trigger_count": self._count,
            "max_count": self._max_count,
            "action": self.action,
        }

    @property
    def words(self) -> str:
        if self.action["type"] == "end_call":
            return self.action.get("farewell") or ""
        return str(self.action.get("text", "Are you still there?"))

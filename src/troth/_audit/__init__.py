"""From recordings that others made, HAR files and logs of messages, to a record that can be judged."""

from troth._audit.recordings import Reading, read_recordings

__all__ = ["Reading", "read_recordings"]

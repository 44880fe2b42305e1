"""What a history shows of callers, sessions and conversations, each worked out once."""

"""What a history shows, each worked out once and shared by the promises."""

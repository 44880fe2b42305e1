"""Indexes of a history, each worked out once and shared by the promises."""

"""Verdicts for people and for machines. Every output is made from the one `Report`."""

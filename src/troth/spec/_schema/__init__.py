"""Schemas: their dialects, their verdicts, and one view of them through references and combinations."""

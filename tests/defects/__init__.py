"""The seeded defects of each built-in API."""

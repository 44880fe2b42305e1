"""The built-in APIs' documents, one folder each."""

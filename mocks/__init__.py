"""The built-in APIs' mocks, one package each."""

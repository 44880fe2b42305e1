"""The built-in APIs' contracts, one package each."""

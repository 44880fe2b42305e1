"""Requests and sequences of moves that no script has. They are only chosen here, and the gate sends them."""

"""A request's way from the socket to a handler, and its reply's way back."""

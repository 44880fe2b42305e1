"""Lists of words, by which the gate reads a document."""


def word_set(text: str) -> frozenset[str]:
    """The words of a text that has spaces between them."""
    return frozenset(text.split())

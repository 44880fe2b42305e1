"""Shell commands that show a breach again. Each secret in them is a variable for the user to set."""

import re
import shlex
from collections.abc import Iterable

from troth.history import Exchange, alias_of
from troth.history._record import RunMetadata
from troth.history._redaction import PREFIX
from troth.spec import Scheme, Spec

LONGEST_CURL = 200_000
LONGEST_ARGUMENT = 100_000  # Linux takes 128 KiB, so a longer body goes through a pipe
WITHHELD = "..."  # stands for a secret at the end of a word of a `troth check` command

KEY_MEANINGS = {"TROTH_KEY": "the first account's key", "TROTH_OTHER_KEY": "the other account's key"}
KEY_ALIASES = {alias_of("key"): "TROTH_KEY", alias_of("other"): "TROTH_OTHER_KEY"}
_ADDED_BY_CURL = re.compile(r"host|content-length|user-agent|accept-encoding|connection|te|sec-.*|:.*")
_ALIAS = re.compile(rf"{re.escape(PREFIX)}\w+")
_ALIAS_OR_RUN = re.compile(rf"({_ALIAS.pattern})|([A-Za-z0-9])\2{{199,}}")


class Command:
    """A command line as it is put together, with the variables that it needs."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.variables: dict[str, str] = {}  # each with its meaning

    def __str__(self) -> str:
        return " ".join(self.words)

    def variable(self, name: str, meaning: str) -> str:
        """Shell text that expands to a variable, inside double quotes."""
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_").upper()
        # The shell has its own PATH, HOME and USER, and a header may have any name.
        name = name if name.startswith("TROTH_") else f"TROTH_{name}"
        self.variables.setdefault(name, meaning)
        return f"${name}"


def check_command(words: Iterable[str]) -> Command:
    """A `troth check` command. A word such as `X-Tenant: ...` gets a variable for its value."""
    command = Command()
    for word in words:
        start = word.removesuffix(WITHHELD)
        if command.words[-1:] == ["--token-url"] and "?" in word:
            query = command.variable("TOKEN_QUERY", "the query of the token URL")
            command.words.append(_join([(word.partition("?")[0] + "?", ""), ("", query)]))
        elif start != word and start.endswith(("?", "=", ": ")):
            name = "DOCUMENT_QUERY" if start.endswith("?") else start
            meaning = (
                "the query of the document's URL"
                if start.endswith("?")
                else f"the value of {start.rstrip('=: ')}"
            )
            command.words.append(_join([(start, ""), ("", command.variable(name, meaning))]))
        else:
            command.words.append(_quote(word))
    return command


def curl_command(spec: Spec, exchange: Exchange, metadata: RunMetadata) -> Command | None:
    """None for a request that curl cannot repeat, or that the history does not hold whole."""
    if exchange.logged or exchange.messages or not exchange.request_seen:
        return None
    command = _Curl(spec, exchange, metadata)
    return command if len(str(command)) <= LONGEST_CURL else None


class _Curl(Command):
    def __init__(self, spec: Spec, exchange: Exchange, metadata: RunMetadata) -> None:
        super().__init__()
        self._exchange = exchange
        request = exchange.request
        security = spec.operation(exchange.operation).security if exchange.operation else []
        self._schemes = [scheme for schemes in security for scheme in schemes]
        self.words = ["curl", "-i"]
        if request.method == "HEAD":
            self.words.append("--head")
        elif request.method != "GET" or request.body:
            self.words += ["-X", _quote(request.method)]
        self._add_url(metadata)
        for name, value in request.headers.items():
            if not _ADDED_BY_CURL.fullmatch(name) and (name, value) != ("accept", "*/*"):
                self._add_header(name, value)
        if request.body:
            self._add_body(request.body)

    def _add_url(self, metadata: RunMetadata) -> None:
        url = self._exchange.url
        request = self._exchange.request
        if re.search(r"[][{}]", url):
            self.words.append("--globoff")
        if metadata.app or (metadata.mode == "check" and not metadata.url):  # the server ended with the run
            meaning = (
                "the base URL of the running app" if metadata.app else "the URL that `troth mock` prints"
            )
            base = self.variable("URL", meaning)
            target = request.path + (f"?{request.query}" if request.query else "")
            self.words.append(_join([("", base), *self._parts(target)]))
        else:
            self.words.append(_join(self._parts(url)))

    def _add_header(self, name: str, value: str) -> None:
        scheme = next((each for each in self._schemes if _header_of(each) == name), None)
        if not _ALIAS.search(value):
            self.words += [
                "-H",
                _join(self._parts(f"{name.title()}: {value}" if value else f"{name.title()};")),
            ]
        elif scheme is None:
            secret = self.variable(name, f"the value of the {name.title()} header")
            self.words += ["-H", _join([(f"{name.title()}: ", ""), ("", secret)])]
        elif scheme.where == "cookie":
            self.words += ["-b", _join([(f"{scheme.parameter}=", ""), self._key()])]
        elif value.lower().startswith("basic "):
            self.words += ["-u", _join([self._key()])]
        else:
            prefix, (literal, variable) = value[: value.index(PREFIX)], self._key()
            if variable and scheme.kind == "apiKey" and re.fullmatch(r"[\w-]+ ", prefix, re.ASCII):
                variable = f"${{{variable[1:]}#{prefix}}}"  # the user's key may have the prefix in it
            self.words += ["-H", _join([(f"{name.title()}: {prefix}", ""), (literal, variable)])]

    def _add_body(self, body: bytes) -> None:
        if "content-type" not in self._exchange.request.headers:
            self.words += ["-H", "Content-Type:"]  # or curl would call it a form
        text = body.decode(errors="surrogateescape")
        if text.isprintable() and len(body) <= LONGEST_ARGUMENT:
            self.words += ["--data-raw", _join(self._parts(text))]
            return
        escaped = [(_octal(literal), expansion) for literal, expansion in self._parts(text)]
        self.words = ["printf", "%b", _join(escaped), "|", *self.words, "--data-binary", "@-"]

    def _key(self) -> "Part":
        if self._exchange.credential == "bogus":
            return "made-up:key", ""
        name = KEY_ALIASES.get(self._exchange.caller or "")
        if name:
            return "", self.variable(name, KEY_MEANINGS[name])
        return "", self.variable("KEY", "the credential that this request was sent with")

    def _parts(self, text: str) -> "list[Part]":
        """The text, with a variable for each alias and a short way to write each long run of one letter."""
        parts: list[Part] = []
        position = 0
        for found in _ALIAS_OR_RUN.finditer(text):
            parts.append((text[position : found.start()], ""))
            position = found.end()
            if found[2]:
                parts.append(("", f"$(printf %0{len(found[0])}d 0 | tr 0 {found[2]})"))
            elif found[1] == self._exchange.caller:
                parts.append(self._key())
            else:
                name = KEY_ALIASES.get(found[1], f"SECRET_{found[1].removeprefix(PREFIX)}")
                parts.append(
                    ("", self.variable(name, KEY_MEANINGS.get(name, f"the secret shown as {found[1]}")))
                )
        return [*parts, (text[position:], "")]


Part = tuple[str, str]  # literal text, or else shell text to expand


def _header_of(scheme: Scheme) -> str:
    return {"header": scheme.parameter.lower(), "cookie": "cookie"}.get(scheme.where, "")


def _join(parts: list[Part]) -> str:
    """One shell word."""
    parts = [part for part in parts if any(part)]
    literals = "".join(literal for literal, _ in parts)
    if not any(expansion for _, expansion in parts):
        return _quote(literals)
    # A variable's name would run on into a letter that follows it.
    plain = literals.isprintable() and not re.search(r'["$`\\!]', literals)
    if plain and not any(literal[:1].isalnum() or literal[:1] == "_" for literal, _ in parts[1:]):
        return '"' + "".join(literal or expansion for literal, expansion in parts) + '"'
    return "".join(_quote(literal) if literal else f'"{expansion}"' for literal, expansion in parts)


def _quote(text: str) -> str:
    """It stays on one line, and holds nothing that a terminal would act on."""
    if text.isprintable():
        return shlex.quote(text)
    return f'"$(printf %b {shlex.quote(_octal(text))})"'


def _octal(text: str) -> str:
    """As `printf %b` reads it."""
    return "".join(
        each
        if each.isprintable() and each != "\\"
        else "".join(f"\\0{byte:03o}" for byte in each.encode(errors="surrogateescape"))
        for each in text
    )

"""Which fields, parameters and headers hold secrets, by the words of their names and by the document."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache

from troth._json import Json
from troth.spec import Operation, Spec
from troth.spec._schema import pointers


class Secrecy(IntEnum):
    """Which of the values under a name are secrets."""

    NONE = 0
    RANDOM = 1  # those that look generated, since a `key` may as well be `PROJ-1`
    TEXT = 2  # every string
    ALL = 3  # and every number


def _table(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These count also as the end of a longer word, as in `dbpassword`, and when spelled as several words.
_PASSWORDS = _table("password passwords passwd passphrase pwd passcode pincode secret secrets")
_TOKENS = _table(
    """token jwt credential credentials authorization authorisation signature cookie cookies mnemonic
    apikey apikeys accesskey secretkey privatekey privkey authkey appkey masterkey adminkey accountkey
    signingkey encryptionkey sessionkey subscriptionkey licensekey licencekey functionskey rawkey clientkey
    consumerkey sharedkey servicekey serverkey sshkey deploykey streamkey webhookkey recoverykey
    recoverycode recoverycodes backupcode backupcodes authcode accesscode authorizationcode verificationcode
    resetcode securitycode mfacode devicecode codeverifier clientassertion seedphrase recoveryphrase
    connectionstring securityanswer invitecode invitationcode activationcode logincode smscode pairingcode
    kubeconfig keytab authheader communitystring snmpcommunity keymaterial"""
)
# These are too short to be looked for inside other words.
_SHORT_PASSWORDS = _table("pw pin otp totp cvv cvc psk")
_SHORT_TOKENS = _table("bearer hmac creds csrf xsrf dsn")
_LAST_WORDS = {"pass": Secrecy.ALL, "auth": Secrecy.TEXT, "pat": Secrecy.TEXT}
_LAST_WORDS |= dict.fromkeys(("access", "refresh"), Secrecy.RANDOM)
_PARAMETERS = {
    "key": Secrecy.TEXT,
    "sig": Secrecy.TEXT,
    "sid": Secrecy.RANDOM,
    "jsessionid": Secrecy.TEXT,
    "phpsessid": Secrecy.TEXT,
    "code": Secrecy.RANDOM,
}
# A session is often a plain resource. Its id lets somebody in where it comes from a login or is a header.
_SESSION_FIELDS = ("session", "session_id", "sid")
_SESSION_HEADER = re.compile(r"(?i)(?:.+-)?session-id|.+-session(?:id)?")
_LOGIN_PATH = re.compile(r"(?i)/(?:log[_-]?[io]n|sign[_-]?(?:in|up)|auth|authenticate|sso)\b")

# A name that ends in one of these is about a secret, as `token_type` is, and does not hold it.
_DESCRIPTIONS = _table(
    """id ids uuid arn ref name names username user login email owner account label title slug description
    message error errors reason type types kind status state mode method methods provider scheme format
    algorithm alg version scope scopes permissions roles issuer audience symbol url urls uri href link links
    endpoint path host port region domain at on date time timestamp created updated modified expires expiry
    expiration in ttl age lifetime timeout ms seconds minutes days count total limit length size usage used
    remaining cost price balance policy strength enabled required valid prefix last4 hint fingerprint
    model models rule rules var"""
)
_QUESTIONS = _table("has is can allow allows require requires max min num total")  # as a first word
# A token or a key of one of these kinds lets nobody in.
_HARMLESS = _table(
    """page paging pagination next prev cursor continuation sync delta idempotency idempotence
    dedup deduplication public publishable sort partition foreign cache websocket"""
)
_NEUTRAL = _table("value values string text raw plain plaintext data hex b64 base64 pem new old current")

_DESCRIBED_SECRET = re.compile(
    r"(?i)(the|an?|your) (secret|private|API|access) (API )?(key|token)(\.|,| for| that|$)"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_MAX_CACHED = 50_000


class SecretNames:
    """`declared` are names that the user, the contract or the document gave. Their spelling is free."""

    def __init__(self, declared: Mapping[str, Secrecy]) -> None:
        self._declared = {_squashed(name): secrecy for name, secrecy in declared.items()}
        self._plain: set[bytes] = set()

    def of_field(self, name: str) -> Secrecy:
        secrecy = secrecy_by_words(name)
        if not self._declared:
            return secrecy
        innermost = re.split(r"[.\[:]", name.rstrip("[]"))[-1]  # of `user[pin]` or `user.pin`
        declared = (self._declared.get(_squashed(each), Secrecy.NONE) for each in (name, innermost))
        return max(secrecy, *declared)

    def of_parameter(self, name: str) -> Secrecy:
        """In a query, a form or a header, where some plain words stand for a credential by custom."""
        secrecy = max(self.of_field(name), _PARAMETERS.get(name.lower(), Secrecy.NONE))
        if secrecy is Secrecy.RANDOM and name.lower().endswith("-key"):
            return Secrecy.TEXT
        if _SESSION_HEADER.fullmatch(name):
            return max(secrecy, Secrecy.RANDOM)
        return secrecy

    def any_secret(self, names: Iterable[bytes]) -> bool:
        """A quick look at the names in a text, most of which have been seen before."""
        if len(self._plain) > _MAX_CACHED:
            self._plain = set()
        for name in set(names) - self._plain:
            if self.of_field(name.decode(errors="replace")):
                return True
            self._plain.add(name)
        return False


@lru_cache(maxsize=256)
def secret_names(
    given: frozenset[str], spec: Spec | None = None, operation: Operation | None = None
) -> SecretNames:
    """The names that hold secrets in an operation's traffic, or in any traffic of the API."""
    declared = document_of(spec).declared_in(operation) if spec else {}
    if operation and is_about_secrets(operation):
        declared = dict.fromkeys(("value", "plaintext", "payload", "codes"), Secrecy.TEXT) | declared
    if operation and _LOGIN_PATH.search(operation.path):
        declared = dict.fromkeys(_SESSION_FIELDS, Secrecy.RANDOM) | declared
    return _shared(frozenset((declared | dict.fromkeys(given, Secrecy.ALL)).items()))


@lru_cache(maxsize=4096)
def is_about_secrets(operation: Operation) -> bool:
    """Whether its path is such as `/api-keys/{id}` or `/token`, where a secret needs no name of its own."""
    last = [segment for segment in operation.path.split("/") if segment and "{" not in segment][-1:]
    return any(max(map(secrecy_by_words, (each, each.removesuffix("s")))) >= Secrecy.TEXT for each in last)


@lru_cache(maxsize=256)
def _shared(declared: frozenset[tuple[str, Secrecy]]) -> SecretNames:
    return SecretNames(dict(declared))


@lru_cache(maxsize=8192)
def secrecy_by_words(name: str) -> Secrecy:
    """The same for `api_token`, `apiToken`, `X-Api-Token`, `APITOKEN` and `user[api_token]`."""
    words = _words(name)
    if not words or is_description(name) or words[0] in _QUESTIONS or words[:2] == ["access", "control"]:
        return Secrecy.NONE
    if _holds(words, _PASSWORDS) or not _SHORT_PASSWORDS.isdisjoint(words):
        return Secrecy.ALL
    while len(words) > 1 and words[-1] in _NEUTRAL:
        words.pop()
    if "".join(words[-2:]).removesuffix("token").removesuffix("key").endswith(tuple(_HARMLESS)):
        return Secrecy.NONE
    if _holds(words, _TOKENS) or not _SHORT_TOKENS.isdisjoint(words):
        return Secrecy.TEXT
    if words[-1].endswith(("key", "keys", "tokens")):
        return Secrecy.RANDOM
    return _LAST_WORDS.get(words[-1], Secrecy.NONE)


@lru_cache(maxsize=8192)
def is_description(name: str) -> bool:
    """Whether a field says something about a secret, such as its id or its expiry."""
    words = _words(name)
    return _squashed(name).endswith("last4") or (bool(words) and words[-1] in _DESCRIPTIONS)


def _words(name: str) -> list[str]:
    name = re.sub(r"(?i:base|b)64|(?<=[A-Z]{2})s\b", "", name)  # `IDs` is one word
    return [word.lower() for word in _WORD.findall(name) if not word.isdigit()]


def _holds(words: list[str], terms: frozenset[str]) -> bool:
    endings = tuple(terms)
    return any("".join(words[:end]).endswith(endings) for end in range(1, len(words) + 1))


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


class DocumentSecrets:
    """What a document says of secrets: `format: password`, `writeOnly`, and the places of its keys."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.constants: set[bytes] = set()  # the values of `enum` and `const`, which are no secrets
        self.words: set[bytes] = (
            set()
        )  # those, its names and its paths, which must stay readable in other places
        self._declared = {scheme.parameter: Secrecy.ALL for scheme in spec.schemes.values()}
        plain = set()
        for node in _objects(spec.document):
            self._note_words(node)
            for name, secrecy in self._named_in(node):
                if secrecy:
                    self._declared[name] = max(secrecy, self._declared.get(name, secrecy))
                else:
                    plain.add(name)
        self.words |= self.constants
        keys = {scheme.parameter for scheme in spec.schemes.values()}
        # A name such as `value` may be a password in one schema and anything in others.
        self._ambiguous = plain.intersection(self._declared) - keys

    def declared_in(self, operation: Operation | None) -> dict[str, Secrecy]:
        if not (operation and self._ambiguous):
            return self._declared
        roots = [operation.raw, *(each.raw for each in operation.parameters)]
        nodes = _objects(roots, self._spec.document)
        here = {name for node in nodes for name, secrecy in self._named_in(node) if secrecy}
        elsewhere = self._ambiguous - here
        return {name: secrecy for name, secrecy in self._declared.items() if name not in elsewhere}

    def _note_words(self, node: dict[str, Json]) -> None:
        listed = node["enum"] if isinstance(node.get("enum"), list) else [node.get("const")]
        self.constants.update(each.encode() for each in listed if isinstance(each, str))
        self.words.update(word for name in node for word in name.encode().split(b"/"))

    def _named_in(self, node: dict[str, Json]) -> Iterator[tuple[str, Secrecy]]:
        """The properties of a schema, the headers of a response, or a parameter."""
        if isinstance(node.get("properties"), dict):
            for name, schema in node["properties"].items():
                yield name, self._secrecy(name, schema)
        if isinstance(node.get("headers"), dict):
            for name, header in node["headers"].items():
                yield name, self._secrecy(name, header)
        if "in" in node and isinstance(node.get("name"), str):
            yield node["name"], self._secrecy(node["name"], node.get("schema"))

    def _secrecy(self, name: str, schema: Json) -> Secrecy:
        through = ("allOf", "anyOf", "oneOf", "items", "schema")
        parts = list(_objects(schema, self._spec.document, through))
        if any(part.get("format") == "password" for part in parts):
            return Secrecy.ALL
        # Frameworks also mark a reference such as `category_id` as writeOnly.
        if any(part.get("writeOnly") is True for part in parts) and not is_description(name):
            return Secrecy.TEXT
        if any(_DESCRIBED_SECRET.match(str(part.get("description"))) for part in parts):
            return Secrecy.RANDOM
        return Secrecy.NONE


document_of = lru_cache(maxsize=16)(DocumentSecrets)


def _objects(root: Json, document: Json = None, through: Iterable[str] = ()) -> Iterator[dict[str, Json]]:
    """Each object in a value, once. References lead into `document`. `through` limits the keys to follow."""
    waiting, seen = [root], set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting += map(node.get, through) if through else node.values()
            if document and isinstance(node.get("$ref"), str):
                waiting.append(_target(document, node["$ref"]))


def _target(document: Json, reference: str) -> Json:
    try:
        return pointers.look_up(document, reference)
    except (LookupError, ValueError):  # an example may hold a `$ref` that leads nowhere
        return None

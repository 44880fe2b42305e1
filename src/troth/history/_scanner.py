"""Finding secrets in a text, by the names that they stand under and by their shapes.

The text is not parsed, so it keeps its layout, and may be cut short or hold one format inside another.
"""

import html
import re
from collections.abc import Callable, Set
from dataclasses import dataclass
from urllib.parse import quote_from_bytes, unquote, unquote_to_bytes

from ahocorasick_rs import BytesAhoCorasick

from troth._json import decode_json_or_none, encode_json
from troth.history._secret_names import Secrecy, SecretNames, is_description

_MAX_DEPTH = 4  # of texts that are escaped inside other texts

_RANDOM = re.compile(rb"(?=.*?[0-9].*?|.*?[a-z][A-Z].*?[a-z][A-Z])(?=.*?[A-Za-z])\S{12,}\Z")
_COMPLAINT = re.compile(rb"(?i)(?:^| )(?:is|are|be|must|should|not|too|has|cannot|can't|may|field) ")
# What stays of a value: the origin of a signed URL says whether it may be followed.
_KEPT = re.compile(rb"(?:https?|wss?)://[^/?@]+/|(?i:bearer|basic|token) (?=\S+\Z)")

# An event may spread its JSON over several `data:` lines.
_GAP = rb"(?:\s++(?:data:)?)*+"
_JSON_NAME = re.compile(rb'"([^"\\\n]{1,100}+)"' + _GAP + rb":")
_JSON_TOKEN = re.compile(
    rb'(?P<string>"(?:[^"\\\n]++|\\.|\ndata:)*+"?)(?P<colon>%b:)?|(?P<number>(?<![\w.])[0-9]{3,}+(?![\w.]))|[\[\]{}]'
    % _GAP
)
# The ends of names, as in {"name": "DB_PASSWORD", "value": ...} or {"field": "pin", "new_value": ...}.
_LABELS = ("name", "key", "field", "variable", "header", "attribute", "path")
_SECRET_TYPES = (b"password", b"secret", b"securestring", b"encrypted")  # of such a `value`
_FLAT_OBJECT = re.compile(rb'\{(?:[^{}"]++|"(?:[^"\\]++|\\.)*+"){0,80}+\}')
_LABEL = re.compile(rb'"\w{0,20}(?i:%b)"\s*:\s*"([^"\\]{1,100})"' % "|".join(_LABELS).encode())
_MARKED_SECRET = re.compile(
    rb'(?i)"(?:is_?)?(?:secret|sensitive|secured?|masked)"\s*:\s*true|"type"\s*:\s*"(?:%b)"'
    % b"|".join(_SECRET_TYPES)
)
_ITEM_NAME = re.compile(rb"[A-Za-z_-]{2,40}")
_SECRET_ITEM = re.compile(rb'(?:\[\s*"|"(?=--))(%b)"\s*,' % _ITEM_NAME.pattern)
_PRIVATE_IN_JWK = ("d", "p", "q", "dp", "dq", "qi", "k")


@dataclass(frozen=True)
class _Syntax:
    """One way to put a value under a name. Each group of `label` and `value` is an alternative."""

    mark: bytes  # which is quick to look for, and without which `label` cannot match
    label: re.Pattern[bytes]
    value: re.Pattern[bytes]  # right after the label
    is_parameter: bool = False
    is_markup: bool = False


# A quote after `=` may also be the end of the JSON string that holds the pair.
_QUOTED = rb""""(?![\s,:\]}])([^"\n]+)"|'([^'"\\\n]+)'"""
_TEXT = rb"\s*+(?:<(?i:value)>\s*+)?(?:<!\[CDATA\[(.+?)(?:\]\]>|\Z)|([^<\"]++)(?=<)|([^<]++)(?=</))"
_SYNTAXES = (
    # An element that is named by an attribute. It comes first, since the next would hide `key="password"`.
    _Syntax(
        b"<",
        re.compile(rb"""\s(?:name|key)=["']([^"'<>]{1,100})["']"""),
        re.compile(
            rb"[^<>]{0,500}?\s(?:value|content)=(?:%b)|[^<>]{0,500}+(?<!/)>%b" % (_QUOTED, _TEXT), re.DOTALL
        ),
        is_markup=True,
    ),
    # A query, a fragment, a form, a connection string, an XML attribute.
    _Syntax(
        b"=",
        re.compile(rb"(?<![\w.%\[\]-])([\w.%\[\]-]{1,100}+)(?:=(?!=)| = )"),
        re.compile(_QUOTED + rb"""|((?!')(?:[^&\s"<>#\\;]++|;(?![\s"]|[\w ]{1,40}=))++)"""),
        is_parameter=True,
    ),
    # A part of a multipart form.
    _Syntax(
        b"form-data;",
        re.compile(
            rb'form-data; *name="?([^"\r\n;]{1,100})"?[^\r\n]{0,500}+\r?\n(?:[^\r\n]{1,500}+\r?\n){0,3}\r?\n'
        ),
        re.compile(rb"(?!\r?\n--)(.+?)(?=\r?\n--|\Z)", re.DOTALL),
        is_parameter=True,
    ),
    # An XML element.
    _Syntax(
        b"</",
        re.compile(rb"<(?i:name|key)>([^<]{1,100})</\w+>|<(?!(?i:value)>)([\w.:-]{1,100}+)[^<>]*+(?<!/)>"),
        re.compile(_TEXT, re.DOTALL),
        is_markup=True,
    ),
    # An input with its value before its name.
    _Syntax(
        b"<input",
        re.compile(rb"""<input(?=[^<>]{0,500}?\sname=["']([^"'<>]{1,100})["'])"""),
        re.compile(rb"[^<>]{0,500}?\svalue=(?:%b)" % _QUOTED),
        is_markup=True,
    ),
    # A row of a table, as on a framework's debug page.
    _Syntax(
        b"<td",
        re.compile(rb"<t[dh][^<>]{0,100}>([\w.-]{1,100}+)</t[dh]>\s*+<td[^<>]{0,100}>(?:<\w[^<>]{0,100}>)*+"),
        re.compile(rb"(?:'|&#x27;|&#39;)?+([^<]+?)(?:'|&#x27;|&#39;)?<"),
        is_markup=True,
    ),
    # An object in a page's script.
    _Syntax(b"<script", re.compile(rb"(?<![\w-])(\w{1,100}+):"), re.compile(_QUOTED)),
    # A line of YAML, or of headers that a server printed.
    _Syntax(
        b": ",
        re.compile(rb"(?m)^(?:data: ?)?[ \t-]*+([\w.-]{1,100}+): +"),
        re.compile(rb"%b|([^\s{\[|>][^\r\n]*+)" % _QUOTED),
    ),
    # A name and its value on two lines of YAML, as in a container's environment.
    _Syntax(
        b"value: ",
        re.compile(rb"""(?m)^[ \t-]*+name: ["']?([\w.-]{1,100}+)["']?\r?\n[ \t]*+value: +"""),
        re.compile(rb"%b|([^\s{\[|>][^\r\n]*+)" % _QUOTED),
    ),
    # A hash as Ruby logs it.
    _Syntax(b'"=>', re.compile(rb'"([\w.-]{1,100}+)"=>'), re.compile(_QUOTED)),
    # A block of text in YAML.
    _Syntax(
        b": ",
        re.compile(rb"(?m)^[ \t-]*+([\w.-]{1,100}+): [|>][+-]?\r?\n[ \t]++"),
        re.compile(rb"[^\r\n]++(?:\r?\n[ \t]++[\w+/=-]++(?=\r?\n|\Z))*+"),
    ),
    # A message such as `bad token: a1b2c3`, or a dictionary as Python prints it.
    _Syntax(
        b": ",
        re.compile(rb"(?<![\w-])([\w-]{1,100}+)'?: "),
        re.compile(rb"%b|((?=[\w.+/=-]*[0-9])[\w.+/=-]{5,}\w=*)" % _QUOTED),
    ),
)
_COLUMN = rb'"?[\w .()-]{0,100}+"?'
_CSV_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?%b(?P<separator>[,;\t])%b(?:(?P=separator)%b)*+\r?\n" % (_COLUMN, _COLUMN, _COLUMN)
)
_CSV_CELL = (
    rb'(?:"(?P<quoted>(?:[^"]++|"")*+)"|(?P<plain>[^%(separator)b\r\n]*+))(?P<end>%(separator)b|\r\n?|\n|\Z)'
)
_ESCAPED_PAIR = re.compile(rb"%(?:22|3[Dd]|40)")
_PAIR_VALUE = re.compile(rb"(?<==)[^&\s\"<>\\]++")

_KEY_PREFIXES = b"""sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-
xoxa- xoxb- xoxp- xoxs- xapp- AIza ya29. npm_ pypi- hf_ shpat_ dop_v1_ hvs.""".split()
_ANY_PREFIX = b"|".join(map(re.escape, _KEY_PREFIXES))
_IN_PROSE = (
    b"oken ",
    b"assword ",
    b"ecret ",
    b"API key ",
    b"api key ",
    b"api-key ",
    b"reset-password/",
    b"/invite/",
)
_MIXED = rb"(?=[\w.+/=~-]{0,200}[0-9])(?=[\w.+/=~-]{0,200}[A-Za-z])[\w+=~-][\w.+/=~-]{10,}[\w=]"
_PEM = rb"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[^\"<]*?(?:-----END [A-Z ]+-----|(?=[\"<])|\Z)"
# Each shape by the marks that it cannot be without. Its one group is the secret.
_SHAPES = {
    (b"PRIVATE KEY",): rb"(%b)" % _PEM,
    (b"eyJ",): rb"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]*+(?:\.[\w-]*+){1,3})",  # a JWT
    # A password in a URL, or a token in the place of its user.
    (b"@",): rb"://(?:[^\s/:@\"<>\\]*+:|(?=[\w-]{16,}+@)(?=[\w-]{0,100}[0-9]))([^\s/\"<>\\]+)@",
    (b"tcp(",): rb"\w:([^\s:@\"]{1,100})@tcp\(",  # in an address of MySQL's driver for Go
    (b"Bearer ", b"Basic "): rb"(?:Bearer|Basic) ([\w.~+/-]{16,}+=*)",
    (b"curl ",): rb" (?:-u|--user) [^\s:]{0,100}:([^\s'\"\\]+)",
    (b"AKIA", b"ASIA"): rb"\b(A[KS]IA[A-Z0-9]{16})\b",
    (b"$2a$", b"$2b$", b"$2y$", b"$argon2"): rb"(\$(?:2[aby]|argon2i?d?)\$[\w$=,./+]{30,})",  # a hash
    (b"slack.com/", b"discord.com/"): rb"(?:slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,})",
    # As in `--token a1b2…`, `Invalid API key provided: a1b2…` or `/reset-password/a1b2…`.
    _IN_PROSE: rb"""(?:%b)(?:(?:is|was|provided:?|given:?) )?\\?["'`]?(%b)"""
    % (b"|".join(_IN_PROSE), _MIXED),
    (b"<input",): rb"""<input[^<>]{0,500}?type=["']?password["']?[^<>]{0,500}?\svalue=["']([^"'<>]+)""",
    tuple(_KEY_PREFIXES): rb"(?<![\w-])((?:%b)(?=[\w-]*[0-9A-Z])[\w-]{20,})" % _ANY_PREFIX,
}
_SHAPE_OF_MARK = [re.compile(pattern) for marks, pattern in _SHAPES.items() for _ in marks]
_MARKS = BytesAhoCorasick([mark for marks in _SHAPES for mark in marks])


@dataclass
class _Level:
    """An open object or array of a JSON text."""

    inherited: Secrecy = Secrecy.NONE  # from the name that it stands under
    is_array: bool = False
    name: str = ""  # of the member whose value comes next
    labelled: Secrecy = Secrecy.NONE  # what another member says of the member `value`, or an item of the next
    is_jwk: bool = False


class Scanner:
    """`replace` is given each secret, and returns what is to stand in its place.

    `constants` are the values that the document lists. A `token` that is one of them is no secret.
    """

    def __init__(
        self, names: SecretNames, replace: Callable[[bytes], bytes], constants: Set[bytes] = frozenset()
    ) -> None:
        self.names = names
        self._constants = constants
        self._replace = replace

    def scan(self, text: bytes, depth: int = 0) -> bytes:
        """The text with its secrets replaced."""
        if not text or depth > _MAX_DEPTH:
            return text
        if header := _CSV_HEADER.match(text):
            text = self._scan_columns(text, header)
        if self._may_be_in_json(text):
            text = self._scan_json(text, depth)
        if b"%" in text and _ESCAPED_PAIR.search(text):
            text = _PAIR_VALUE.sub(lambda found: self._scan_url_encoded(found[0], depth), text)
        for syntax in _SYNTAXES:
            if syntax.mark in text:
                text = self._scan_labelled(text, syntax)
        if marks := _MARKS.find_matches_as_indexes(text):
            for shape in dict.fromkeys(_SHAPE_OF_MARK[index] for index, _, _ in sorted(marks)):
                text = shape.sub(self._replace_group, text)
        return text

    def value(self, secrecy: Secrecy, value: bytes) -> bytes:
        """One value that stands under a name of this secrecy."""
        if not secrecy or (secrecy < Secrecy.ALL and value in self._constants):
            return value
        kept = start[0] if (start := _KEPT.match(value)) else b""
        unprefixed = value.removeprefix(kept) if kept.endswith(b" ") else value
        if secrecy is Secrecy.RANDOM and not _RANDOM.match(unprefixed[:200]):
            return value
        return kept + self._replace(value[len(kept) :])

    def _may_be_in_json(self, text: bytes) -> bool:
        if b'"' not in text:
            return False
        names = _JSON_NAME.findall(text)
        if b"\\" in text or b'alue"' in text or b"kty" in names:
            return True
        return self.names.any_secret(names + _SECRET_ITEM.findall(text) if b"[" in text else names)

    def _scan_json(self, text: bytes, depth: int) -> bytes:
        levels = [_Level()]
        may_label = b'alue"' in text or b'"kty"' in text

        def visit(token: re.Match[bytes]) -> bytes:
            level, spelled = levels[-1], token[0]
            if token["colon"]:
                level.name = _decoded(token["string"]).decode(errors="replace")
                return spelled
            secrecy = self._secrecy_in(level)
            if token["string"]:
                spelled = self._json_string(spelled, level, secrecy, depth)
            elif token["number"]:
                is_secret = secrecy is Secrecy.ALL and text[token.start() - 1] != ord("-")
                spelled = b'"%b"' % self._replace(spelled) if is_secret else spelled
            elif spelled in b"[{":
                levels.append(_Level(secrecy, is_array=spelled == b"["))
                if may_label and (flat := _FLAT_OBJECT.match(text, token.start())):
                    self._read_labels(flat[0], levels[-1])
            elif len(levels) > 1:
                levels.pop()
            level.name = ""
            return spelled

        return _JSON_TOKEN.sub(visit, text)

    def _read_labels(self, flat: bytes, level: _Level) -> None:
        """What makes a member of an object a secret may come after that member."""
        labels = (self.names.of_field(each.decode(errors="replace")) for each in _LABEL.findall(flat))
        level.labelled = Secrecy.ALL if _MARKED_SECRET.search(flat) else max(labels, default=Secrecy.NONE)
        level.is_jwk = b'"kty"' in flat

    def _secrecy_after(self, item: bytes) -> Secrecy:
        """As in `["--password", ...]` or `["X-Api-Key", ...]`. A plain list of names holds no secret."""
        secrecy = self.names.of_field(item.decode()) if _ITEM_NAME.fullmatch(item) else Secrecy.NONE
        return secrecy if item.startswith(b"--") else min(secrecy, Secrecy.RANDOM)

    def _secrecy_in(self, level: _Level) -> Secrecy:
        if level.is_array:
            return max(level.inherited, level.labelled)
        if level.is_jwk and level.name in _PRIVATE_IN_JWK:
            return Secrecy.ALL
        own = self.names.of_field(level.name)
        if level.labelled and level.name.lower().endswith("value"):
            return level.labelled
        if level.inherited and not is_description(level.name):
            return max(own, min(level.inherited, Secrecy.TEXT))
        return own

    def _json_string(self, spelled: bytes, level: _Level, secrecy: Secrecy, depth: int) -> bytes:
        value = _decoded(spelled)
        if level.is_array:
            level.labelled = self._secrecy_after(value)
        elif level.name.lower().endswith(_LABELS) and len(value) < 100:
            level.labelled = max(level.labelled, self.names.of_field(value.decode(errors="replace")))
        elif level.name.lower() == "type" and value.lower() in _SECRET_TYPES:
            level.labelled = Secrecy.ALL
        # Servers list their complaints about a field under its name.
        if level.is_array and _COMPLAINT.search(value):
            secrecy = Secrecy.NONE
        changed = self.value(secrecy, value)
        if changed == value and b"\\" in spelled:
            changed = self.scan(value, depth + 1)
        return spelled if changed == value else bytes(encode_json(changed.decode(errors="replace")))

    def _scan_columns(self, text: bytes, header: re.Match[bytes]) -> bytes:
        """A table, whose first line names its columns."""
        separator = header["separator"]
        names = header[0].decode("utf-8-sig").split(separator.decode())
        secrecies = [self.names.of_field(name.strip('" \r\n')) for name in names]
        if not any(secrecies):
            return text
        column = 0

        def visit(cell: re.Match[bytes]) -> bytes:
            nonlocal column
            secrecy = secrecies[column] if column < len(secrecies) else Secrecy.NONE
            column = column + 1 if cell["end"] == separator else 0
            value = cell["plain"] if cell["quoted"] is None else cell["quoted"].replace(b'""', b'"')
            changed = self.value(secrecy, value)
            return cell[0] if changed == value else changed + cell["end"]

        return header[0] + re.sub(_CSV_CELL % {b"separator": separator}, visit, text[header.end() :])

    def _scan_url_encoded(self, spelled: bytes, depth: int) -> bytes:
        if not _ESCAPED_PAIR.search(spelled):
            return spelled
        value = unquote_to_bytes(spelled.replace(b"%3A+", b"%3A%20").replace(b"%2C+", b"%2C%20"))
        changed = self.scan(value, depth + 1)
        return spelled if changed == value else quote_from_bytes(changed, safe="").encode()

    def _scan_labelled(self, text: bytes, syntax: _Syntax) -> bytes:
        secrecy_of = self.names.of_parameter if syntax.is_parameter else self.names.of_field
        pieces, copied, read = [], 0, 0
        for label in syntax.label.finditer(text):
            if label.end() < read:
                continue
            secrecy = secrecy_of(unquote(label[label.lastindex or 0]))
            found = syntax.value.match(text, label.end()) if secrecy else None
            if not found:
                continue
            start, read = found.span(found.lastindex or 0)
            value = text[start:read]
            if syntax.is_markup:
                value = html.unescape(value.decode(errors="replace")).rstrip().encode(errors="replace")
            if (changed := self.value(secrecy, value)) != value:
                pieces += [text[copied:start], changed]
                copied = read
        return b"".join([*pieces, text[copied:]]) if pieces else text

    def _replace_group(self, found: re.Match[bytes]) -> bytes:
        before, after = found.string[found.start() : found.start(1)], found.string[found.end(1) : found.end()]
        return before + self._replace(found[1]) + after


def _decoded(string: bytes) -> bytes:
    """The text of a JSON string. One that is cut short or malformed is taken as it is spelled."""
    if b"\\" in string and isinstance(value := decode_json_or_none(string), str):
        return value.encode()
    return string[1:].removesuffix(b'"')

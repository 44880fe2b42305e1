"""Names from a document, as users write them and as a mock must keep them to itself."""

from troth.spec import Operation, Spec
from troth.spec._security import Scheme

_CREDENTIALS = frozenset(["authorization", "proxy-authorization", "cookie", "x-api-key", "client_secret"])


def find_operation(spec: Spec, name: str) -> Operation:
    """An operation by its id, or by its method and path, such as `GET /pets/{id}`."""
    if name not in spec.operations:
        method, _, path = name.partition(" ")
        for operation in spec.operations.values():
            if (operation.method, operation.path) == (method.upper(), path):
                return operation
    return spec.operation(name)


def credential_names(spec: Spec) -> frozenset[str]:
    """The headers and parameters that are never shown, since a real key may be sent to a mock by mistake."""
    return _CREDENTIALS | {scheme.parameter.lower() for scheme in spec.schemes.values()}


def how_to_send(scheme: Scheme) -> str:
    """Where a scheme's credential goes, such as `Authorization: Bearer KEY` or `?api_key=KEY`."""
    if scheme.where == "query":
        return f"?{scheme.parameter}=KEY"
    if scheme.where == "cookie":
        return f"Cookie: {scheme.parameter}=KEY"
    value = "base64(USER:PASSWORD)" if scheme.prefix == "Basic" else "KEY"
    return " ".join(filter(None, [f"{scheme.parameter}:", scheme.prefix or scheme.described_prefix, value]))

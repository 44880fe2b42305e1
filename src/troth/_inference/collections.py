"""Which operations create, read, list, update and delete the same things."""

from dataclasses import replace

from troth._inference import corrections
from troth._inference.actions import Subject
from troth._inference.bodies import (
    find_key,
    find_list,
    likeness,
    reply_of,
    request_of,
    same,
    unwrap,
    unwrap_one,
)
from troth._inference.lifecycles import find_lifecycle, stated_lifecycle
from troth._inference.model import Collection, Lifecycle, Role, Support
from troth._inference.names import find, plain
from troth._inference.routes import ANY, Group, Route, group_operations, variables
from troth._inference.suggestions import belongs, further_roles, main_roles, writes_it
from troth.spec import Operation
from troth.spec._schema.view import Outline, Outlines
from troth.spec.routing import route_of

_JOBS = ("job", "task", "operation")


def find_collections(outlines: Outlines) -> list[Collection]:
    groups = group_operations(outlines.spec)
    found: dict[Route, tuple[Subject, Collection]] = {}
    taken: set[Operation] = set()

    def claim(
        subject: Subject, collection: Collection, roles: list[tuple[Role, Operation]], group: Group
    ) -> None:
        collection.actions += [subject.action(role, each, each in group.stated) for role, each in roles]
        taken.update(operation for _, operation in roles)

    for group in groups:
        roles = [(role, each) for role, each in main_roles(outlines, group) if each not in taken]
        if subject := _subject(outlines, group, roles):
            single = not subject.variable
            collection = Collection(
                _name(group, roles), group.base, group.noun, subject.resource, [], subject.key, single
            )
            claim(subject, collection, [each for each in roles if belongs(subject, group, *each)], group)
            found[group.base] = subject, collection
    for group in groups:
        if group.base in found:
            subject, collection = found[group.base]
            claim(
                subject,
                collection,
                [(r, o) for r, o in further_roles(subject, group) if o not in taken],
                group,
            )
    _adopt_starters(outlines, list(found.values()), taken)
    for base, (_, collection) in found.items():
        collection.lifecycle = _lifecycle(outlines, collection)
        above = (base[:cut] for cut in reversed(range(len(base))) if base[cut] == ANY)
        collection.parent = next((found[each][1] for each in above if each in found), None)
    _find_homes(list(found.values()))
    return sorted((collection for _, collection in found.values()), key=lambda collection: collection.name)


def _subject(outlines: Outlines, group: Group, roles: list[tuple[Role, Operation]]) -> Subject | None:
    by_role = dict(reversed(roles))
    resource, read = _resource(outlines, group, by_role), by_role.get("read")
    writes = by_role.keys() & {"create", "update", "delete"}
    if resource is None or not by_role.keys() & {"read", "list"}:
        return None
    if not writes and not group.stated and (not read or not resource.properties):
        return None
    keyed = [(o, names[-1]) for _, o in roles if (names := variables(o.path)[group.base.count(ANY) :])]
    keyed.sort(key=lambda each: each[0] is not read)
    variable = keyed[0][1] if keyed else "" if read else "id"
    parameters = [p for o, name in keyed[:1] for p in o.parameters if p.key == ("path", name)]
    parameter = outlines.at(parameters[0].schema_pointer) if parameters else None
    guess = find_key(resource, variable, group.noun, parameter) if variable else None
    key, support = guess[0] if guess else None, Support.FIRM if guess and guess[1] else Support.GUESSED
    if not key and variable and resource.types == {"object"} and not resource.properties:
        key = ("id",) if plain(variable).endswith("id") else None
    for _, operation in roles:
        stated = corrections.correction(operation, corrections.STATE, corrections.State)
        if stated and stated.key:
            key, support = corrections.place_of(stated.key), Support.STATED
            if key[0] not in resource.properties and not resource.free_form:
                raise corrections.wrong(
                    operation, corrections.STATE, f"the resource has no field {stated.key!r}"
                )
    subject = Subject(outlines, group.base, group.noun, resource, variable, key, support, read)
    if keyed or group.stated:
        return subject
    # With no path for one item, only a write of the same things shows that there is state at all.
    written = any(role in ("create", "update") and writes_it(subject, each) for role, each in roles)
    return subject if written else None


def _resource(outlines: Outlines, group: Group, by_role: dict[Role, Operation]) -> Outline | None:
    for role in ("read", "list", "create", "update"):
        operation = by_role.get(role)
        reply = reply_of(outlines, operation) if operation else None
        if operation is None or reply is None:
            continue
        stated = corrections.correction(operation, corrections.STATE, corrections.State)
        if stated and stated.shown is not None:
            return reply.inside(corrections.place_of(stated.shown) + (0,) * (role == "list"))
        if role == "read" and reply.first("format") == "binary" and "list" in by_role:
            continue  # a download, which the list describes
        if role != "list":
            return reply.inside((unwrap_one if group.on_item else unwrap)(reply, group.noun))
        if (place := find_list(reply, group.noun, None)) is not None:
            return reply.inside((*place, 0))
    return outlines.of() if "read" in by_role else None


def _adopt_starters(
    outlines: Outlines, found: list[tuple[Subject, Collection]], taken: set[Operation]
) -> None:
    """A POST elsewhere may start a job that is then read at a path of its own: `/videos` and `/jobs/{id}`."""
    owners = {a.operation: c for _, c in found for a in c.actions if a.role == "command" and a.shown is None}
    for operation in outlines.spec.operations.values():
        free = operation not in taken or operation in owners
        starts = operation.method == "POST" and operation.responses.keys() & {"201", "202"}
        if not (free and starts) or corrections.STATE in operation.raw:
            continue
        reply, accepted = reply_of(outlines, operation) or outlines.of(), operation.responses.get("202")
        for subject, collection in found:
            if ANY in subject.base or not subject.read or not subject.variable:
                continue
            there = reply.inside(unwrap(reply, subject.noun))
            named = accepted and find(there.properties, f"{subject.noun}id")
            pointed = accepted and find(accepted.headers, "location") and subject.noun in _JOBS
            if named or pointed or (there.properties and likeness(there, subject.resource) == 1):
                if former := owners.get(operation):
                    former.actions = [each for each in former.actions if each.operation is not operation]
                collection.actions.append(replace(subject.action("create", operation), key_parameter=None))
                break


def _lifecycle(outlines: Outlines, collection: Collection) -> Lifecycle | None:
    for action in collection.actions:
        stated = corrections.correction(action.operation, corrections.LIFECYCLE, corrections.Lifecycle)
        if stated is not None:
            return stated_lifecycle(action.operation, stated, collection.resource) if stated else None
    create = collection.first("create")
    request = request_of(outlines, create.operation) if create else None
    settable = request.inside(create.sent) if create and request else None
    return find_lifecycle(collection.resource, settable, bool(create and "202" in create.operation.responses))


def _find_homes(found: list[tuple[Subject, Collection]]) -> None:
    homes = [each for _, each in found if ANY not in each.route and each.key and each.first("read")]
    for subject, collection in found:
        nested = ANY in collection.route and collection.route[-1] != ANY and not collection.single
        for home in homes if nested else ():
            if home.noun == collection.noun and same(home.resource, collection.resource):
                if subject.key != home.key:
                    subject.key = home.key
                    collection.actions = [subject.action(a.role, a.operation) for a in collection.actions]
                collection.home, collection.key = home, home.key
                collection.lifecycle = home.lifecycle = home.lifecycle or collection.lifecycle


def _name(group: Group, roles: list[tuple[Role, Operation]]) -> str:
    for operation in group.stated:
        stated = corrections.correction(operation, corrections.STATE, corrections.State)
        if stated and stated.collection:
            return stated.collection
    path = route_of((group.on_base or [operation for _, operation in roles])[0].path)
    return "/" + "/".join([segment for segment in path.split("/") if segment][: len(group.base)])

"""Which operations create, read, list, update and delete the same things."""

from collections.abc import Iterable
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
from troth._inference.groups import Group, Suggestion, group_operations, main_roles
from troth._inference.lifecycles import find_lifecycle, stated_lifecycle
from troth._inference.model import Action, Collection, Confidence, Lifecycle, Role, Structure
from troth._inference.names import find, plain
from troth._inference.paging import find_paging, inputs_of
from troth._inference.references import link_references, owner_field
from troth._inference.routes import ANY, Route, noun_of, route, variables
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._routing import route_of
from troth.spec._schema.view import SchemaView, SchemaViews

_JOBS = ("job", "task", "operation")


def find_collections(outlines: SchemaViews) -> list[Collection]:
    finder = _Finder(outlines)
    for group in group_operations(outlines.spec):
        finder.consider(group)
    for collection, subject in finder.subjects.items():
        finder.claim(
            collection, [each for each in subject.further_roles() if each.operation not in finder.taken]
        )
    finder.adopt_job_starters()
    by_route = {collection.route: collection for collection in finder.subjects}
    for collection in finder.subjects:
        collection.lifecycle = _lifecycle(outlines, collection)
        collection.parent = _parent(collection.route, by_route)
    finder.find_homes()
    link_references(list(finder.subjects))
    return sorted([*finder.subjects, *finder.lists_by_owner()], key=lambda collection: collection.name)


def find_read_only_lists(structure: Structure) -> dict[str, Collection]:
    """By operation, a collection for each list that belongs to no other. It can be paged and seeded."""
    found = {}
    for operation in structure.outlines.spec.operations.values():
        _, action = structure.actions.get(operation.id, (None, None))
        is_free = action is None or (action.role == "view" and action.shown is None)
        if not is_free or operation.raw.get(corrections.STATE) is False:
            continue
        if collection := _read_only_list(structure.outlines, operation):
            collection.parent = _parent(collection.route, structure.by_route)
            found[operation.id] = collection
    return found


class _Finder:
    """The collections found so far, and the operations that they have claimed."""

    def __init__(self, outlines: SchemaViews) -> None:
        self._outlines = outlines
        self.subjects: dict[Collection, Subject] = {}
        self.taken: set[Operation] = set()

    def consider(self, group: Group) -> None:
        """Make a collection of a group, if its operations show that there is state behind them."""
        suggested = [each for each in main_roles(self._outlines, group) if each.operation not in self.taken]
        subject = _subject(self._outlines, group, suggested)
        confirmed = list(filter(subject.confirms, suggested)) if subject else []
        if subject is None or not confirmed:
            return
        name = _name(group, confirmed)
        single = not subject.variable
        collection = Collection(name, group.base, group.noun, subject.resource, [], subject.key, single)
        self.subjects[collection] = subject
        self.claim(collection, confirmed)

    def claim(self, collection: Collection, suggestions: Iterable[Suggestion]) -> None:
        for each in suggestions:
            collection.actions.append(self.subjects[collection].action(each.role, each.operation))
            self.taken.add(each.operation)

    def adopt_job_starters(self) -> None:
        """A POST elsewhere may start a job that is read at a path of its own: `/videos` and `/jobs/{id}`."""
        commands = {
            action.operation: collection
            for collection in self.subjects
            for action in collection.all("command")
            if action.shown is None
        }
        readable = {c: s for c, s in self.subjects.items() if s.read and s.variable and not c.depth}
        for operation in self._outlines.spec.operations.values():
            is_free = operation not in self.taken or operation in commands
            makes = operation.method == "POST" and operation.responses.keys() & {"201", "202"}
            if not (is_free and makes) or corrections.STATE in operation.raw:
                continue
            # A reply that names its parent, as `project_id` does, is no parent's create.
            others = [
                each
                for each in readable
                if route(operation.path)[: len(each.route) + 1] != (*each.route, ANY)
            ]
            jobs = next((each for each in readable if self._shows(operation, each)), None)
            jobs = jobs or next((each for each in others if self._points_at(operation, each)), None)
            if jobs is None:
                continue
            if former := commands.get(operation):
                former.actions = [each for each in former.actions if each.operation is not operation]
            self._adopt(jobs, replace(readable[jobs].action("create", operation), key_parameter=None))

    def _adopt(self, home: Collection, create: Action) -> None:
        """`POST /projects/{id}/exports` makes what `/exports/{id}` reads, and does so under a parent."""
        own = route(create.operation.path)
        is_nested = own[-2:] == (ANY, home.noun) and all(each.route != own for each in self.subjects)
        if not (is_nested and create.key_shown and self._shows(create.operation, home)):
            home.actions.append(create)
            return
        name, actions = (
            route_of(create.operation.path).rstrip("/"),
            [replace(create, support=Confidence.FIRM)],
        )
        self.subjects[Collection(name, own, home.noun, home.resource, actions, home.key)] = self.subjects[
            home
        ]

    def _shows(self, operation: Operation, jobs: Collection) -> bool:
        reply = reply_of(self._outlines, operation) or self._outlines.of()
        there = reply.inside(unwrap(reply, jobs.noun))
        return bool(there.properties) and likeness(there, jobs.resource) == 1

    def _points_at(self, operation: Operation, jobs: Collection) -> bool:
        reply = reply_of(self._outlines, operation) or self._outlines.of()
        there = reply.inside(unwrap(reply, jobs.noun))
        accepted = operation.responses.get("202")
        if accepted is None:
            return False
        points_at_job = find(accepted.headers, "location") and jobs.noun in _JOBS
        return bool(points_at_job or find(there.properties, f"{jobs.noun}id"))

    def find_homes(self) -> None:
        """A nested collection may hold the same resources as one at the top."""
        for collection, subject in self.subjects.items():
            if not collection.depth or collection.route[-1] == ANY or collection.single:
                continue
            for home in self._homes():
                if home.noun != collection.noun or not same(home.resource, collection.resource):
                    continue
                if subject.key != home.key:
                    subject.key = home.key
                    collection.actions = [subject.action(a.role, a.operation) for a in collection.actions]
                collection.home, collection.key = home, home.key
                collection.lifecycle = home.lifecycle = home.lifecycle or collection.lifecycle

    def lists_by_owner(self) -> list[Collection]:
        """`/users/{id}/posts` lists those of `/posts` that refer to the user."""
        found = []
        for parent in self.subjects:
            for view in parent.all("view"):
                if collection := self._list_by_owner(parent, view.operation):
                    parent.actions.remove(view)
                    found.append(collection)
        return found

    def _list_by_owner(self, parent: Collection, operation: Operation) -> Collection | None:
        own = route(operation.path)
        for home in self._homes():
            if home.noun != own[-1] or not owner_field(home, parent):
                continue
            reply = reply_of(self._outlines, operation)
            place = find_list(reply, home.noun, home.resource)
            if reply and place is not None and likeness(reply.inside((*place, 0)), home.resource) > 0.8:
                action = self.subjects[home].action("list", operation)
                name = route_of(operation.path).rstrip("/")
                return replace(home, name=name, route=own, actions=[action], parent=parent, home=home)
        return None

    def _homes(self) -> list[Collection]:
        return [each for each in self.subjects if not each.depth and each.key and each.first("read")]


def _subject(outlines: SchemaViews, group: Group, suggested: list[Suggestion]) -> Subject | None:
    by_role = {each.role: each.operation for each in reversed(suggested)}
    resource = _resource(outlines, group, by_role)
    read = by_role.get("read")
    if resource is None or not by_role.keys() & {"read", "list"}:
        return None
    is_written = by_role.keys() & {"create", "update", "delete"}
    operations = sorted((each.operation for each in suggested), key=lambda each: each is not read)
    in_path = _path_key(outlines, group, operations)
    variable, parameter = in_path or _input_key(outlines, group, suggested)
    is_read_by_key = read and resource.properties and (variable or read not in group.verbs)
    if not (is_written or group.stated or is_read_by_key):
        return None
    has_keys = bool(variable)
    if not has_keys and not read:
        variable = "id"
    # A body may name a resource by its name, which does not make that the key.
    key_name = "id" if variable and not in_path and find(resource.properties, "id") else variable
    key, support = _stated_key(resource, operations) or _guessed_key(
        resource, key_name, group.noun, parameter
    )
    subject = Subject(
        outlines, group, resource, variable, key, support, read, key_is_variable=key_name == variable
    )
    if has_keys or group.stated:
        return subject
    # With no way to name one item, only a write of the same things shows that there is state at all.
    writes = [each.operation for each in suggested if each.role in ("create", "update")]
    return subject if any(map(subject.is_written_by, writes)) else None


def _path_key(
    outlines: SchemaViews, group: Group, operations: list[Operation]
) -> tuple[str, SchemaView] | None:
    """The name and the schema of the path variable that takes the key."""
    for operation in operations:
        if names := variables(operation.path)[group.base.count(ANY) :]:
            declared = (
                each.schema_pointer for each in operation.parameters if each.key == ("path", names[-1])
            )
            return names[-1], outlines.at(next(declared, None))
    return None


def _input_key(outlines: SchemaViews, group: Group, suggested: list[Suggestion]) -> tuple[str, SchemaView]:
    """The same for routes that take the key in the body or the query. The name is "" if none does."""
    noun = group.noun
    for role in ("read", "delete", "update"):
        for each in suggested:
            if each.role != role or each.operation not in group.verbs:
                continue
            inputs = inputs_of(outlines, each.operation)
            names = [name for name, view in inputs.items() if view.types & {"string", "integer"}]
            wanted = [f"{noun}id", "id", "uuid", noun]
            if role != "update":  # to which a name is a new value
                wanted += [f"{noun}name", "name", "slug", "key", *_sole_required(outlines, each.operation)]
            if name := find(names, *wanted):
                return name, inputs[name]
    return "", outlines.of()


def _sole_required(outlines: SchemaViews, operation: Operation) -> list[str]:
    body = request_of(outlines, operation)
    names = [each.name for each in operation.parameters if each.required and each.where == "query"]
    names = [name for name in (*names, *(body.required if body else ())) if plain(name) != "token"]
    return names if len(names) == 1 else []


def _stated_key(resource: SchemaView, operations: list[Operation]) -> tuple[Place, Confidence] | None:
    for operation in operations:
        if stated := corrections.stated_state(operation).key:
            key = corrections.place_of(stated)
            if key[0] not in resource.properties and not resource.free_form:
                raise corrections.wrong(operation, corrections.STATE, f"the resource has no field {stated!r}")
            return key, Confidence.STATED
    return None


def _guessed_key(
    resource: SchemaView, variable: str, noun: str, parameter: SchemaView
) -> tuple[Place | None, Confidence]:
    if variable and (guess := find_key(resource, variable, noun, parameter)):
        key, names_agree = guess
        return key, Confidence.of(names_agree)
    holds_anything = resource.types == {"object"} and not resource.properties
    return ("id",) if holds_anything and plain(variable).endswith("id") else None, Confidence.GUESSED


def _resource(outlines: SchemaViews, group: Group, by_role: dict[Role, Operation]) -> SchemaView | None:
    """The schema of one resource, from the operation that shows it best."""
    for role in ("read", "list", "create", "update"):
        operation = by_role.get(role)
        if operation is None or (reply := reply_of(outlines, operation)) is None:
            continue
        if (stated := corrections.stated_state(operation).shown) is not None:
            there = reply.inside(corrections.place_of(stated))
            return there.items if role == "list" else there
        if role == "read" and reply.first("format") == "binary" and "list" in by_role:
            continue  # a download, which the list describes
        if role != "list":
            find_place = unwrap_one if group.on_item else unwrap
            return reply.inside(find_place(reply, group.noun))
        if (place := find_list(reply, group.noun, None)) is not None:
            return reply.inside((*place, 0))
    return outlines.of() if "read" in by_role else None


def _lifecycle(outlines: SchemaViews, collection: Collection) -> Lifecycle | None:
    for action in collection.actions:
        stated = corrections.correction(action.operation, corrections.LIFECYCLE, corrections.Lifecycle)
        if stated is not None:
            if not stated:
                return None
            return stated_lifecycle(action.operation, stated, collection.resource)
    create = collection.first("create")
    if create is None:
        return find_lifecycle(collection.resource, None, accepted=False)
    request = request_of(outlines, create.operation)
    settable = request.inside(create.sent) if request else None
    return find_lifecycle(collection.resource, settable, accepted="202" in create.operation.responses)


def _parent(own: Route, by_route: dict[Route, Collection]) -> Collection | None:
    above = (own[:cut] for cut in reversed(range(len(own))) if own[cut] == ANY)
    return next((by_route[each] for each in above if each in by_route), None)


def _name(group: Group, confirmed: list[Suggestion]) -> str:
    """The collection's path as the document spells it."""
    for operation in group.stated:
        if stated := corrections.stated_state(operation).collection:
            return stated
    operations = group.on_base or [each.operation for each in confirmed]
    at_base = (each for each in operations if route(each.path)[: len(group.base)] == group.base)
    spelled = next(at_base, None)
    segments = [each for each in route_of((spelled or operations[0]).path).split("/") if each]
    segments = segments[: len(group.base)]
    if spelled is None:  # the noun shares its segment with a verb
        segments[-1:] = [group.noun]
    return "/" + "/".join(segments)


def _read_only_list(outlines: SchemaViews, operation: Operation) -> Collection | None:
    own = route(operation.path)
    reply = reply_of(outlines, operation)
    if reply is None or operation.method not in ("GET", "POST", "QUERY"):
        return None
    place = find_list(reply, noun_of(own), None)
    if place is None:
        return None
    items = reply.inside((*place, 0))
    paging = find_paging(outlines, operation, place)
    if not (paging and (paging.next or paging.more)) and (operation.method == "POST" or not items.properties):
        return None
    guess = find_key(items, "id", noun_of(own), None)
    key = guess[0] if guess else None
    action = Action("list", operation, Confidence.GUESSED, shown=place, key_shown=key, paging=paging)
    return Collection(route_of(operation.path).rstrip("/") or "/", own, noun_of(own), items, [action], key)

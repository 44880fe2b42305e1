"""A warehouse of depots, stock, shipments and counts. Run with `flask --app depot run`."""

import itertools
import json
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

from flask import Flask, Response, abort, g, jsonify, request
from werkzeug.exceptions import HTTPException

BUGS = {
    "item_put_skips_tenant": "Another account can replace a stock item that it cannot read.",
    "count_result_skips_tenant": "Another account can read the result of a count that it cannot read.",
    "page_keeps_lookahead": "A page of shipments that has a next page holds one more than perPage.",
    "min_quantity_exclusive": "The minQuantity filter drops items that have exactly that quantity.",
    "item_list_not_refreshed": "Once a depot's list has shown items, new items are missing from it.",
    "refused_patch_applies": "A depot patch refused for a duplicate name still saves its other fields.",
    "created_at_from_client": "Creating a shipment takes the read-only createdAt from the client.",
    "put_adds_quantity": "Replacing an item adds to its quantity, so doing it twice differs from once.",
    "if_match_race": "Simultaneous item writers with one If-Match all win.",
    "depot_name_race": "Simultaneous creates of one depot name all succeed.",
    "count_requeued": "A running count goes back to pending before it completes.",
    "count_result_short": "The result of a completed count lacks its last line and disagrees with the count.",
}
KEYS = {"north-key": "north", "south-key": "south"}
CARRIERS: list[dict[str, Any]] = [
    {"id": 1, "name": "Parcel Post"},
    {"id": 2, "name": "Road Freight"},
    {"id": 3, "name": "Air"},
]
SPEC = Path(__file__).with_name("depot.yaml")
STORAGE_WAIT = 0.02
MAX_INT = 2**31 - 1

Row = dict[str, Any]
Rule = Callable[[Any], Any]


def text(longest: int) -> Rule:
    """Accept text that is not blank, and trim it."""

    def rule(value: Any) -> str:
        if not isinstance(value, str) or not value.strip() or len(value) > longest:
            raise ValueError(f"must be text of 1 to {longest} characters")
        if re.search(r"[\ud800-\udfff]", value):
            raise ValueError("must be valid Unicode")
        return value.strip()

    return rule


def whole(low: int, high: int) -> Rule:
    """Accept a whole number in a range."""

    def rule(value: Any) -> int:
        if type(value) not in (int, float) or not low <= value <= high or value != int(value):
            raise ValueError(f"must be a whole number from {low} to {high}")
        return int(value)

    return rule


def one_of(*choices: str | int) -> Rule:
    """Accept one of a few values."""

    def rule(value: Any) -> Any:
        if isinstance(value, bool) or value not in choices:
            raise ValueError(f"must be one of {', '.join(map(str, choices))}")
        return choices[choices.index(value)]

    return rule


def sku(value: Any) -> str:
    """Accept a stock code, and put it in upper case."""
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9-]{1,24}", value):
        raise ValueError("must be 1 to 24 letters, digits or hyphens")
    return value.upper()


DEPOT = {"name": text(80), "city": text(80), "capacity": whole(0, 1_000_000)}
ITEM = {
    "sku": sku,
    "label": text(120),
    "category": one_of("ambient", "chilled", "frozen"),
    "quantity": whole(0, 1_000_000),
}
SHIPMENT = {
    "recipient": text(120),
    "carrierId": one_of(*(c["id"] for c in CARRIERS)),
    "parcels": whole(1, 99),
}


def refuse(status: int, message: str) -> NoReturn:
    """End the request with an error."""
    abort(status, description=message)


def checked(name: str, value: Any, rule: Rule, status: int) -> Any:
    """Apply a rule, refusing the request if it fails."""
    try:
        return rule(value)
    except ValueError as exc:
        refuse(status, f"{name} {exc}")


def read_body(rules: dict[str, Rule], *, partial: bool = False) -> Row:
    """Validate the JSON body, ignoring unknown and read-only fields."""
    try:
        g.body = json.loads(request.get_data())
    except (ValueError, RecursionError):
        refuse(400, "The body must be JSON")
    if not isinstance(g.body, dict):
        refuse(400, "The body must be an object")
    wanted = [name for name in rules if name in g.body or not partial]
    return {name: checked(name, g.body.get(name), rules[name], 422) for name in wanted}


def query(name: str, rule: Rule, default: Any = None) -> Any:
    """Validate one query parameter."""
    raw = request.args.get(name)
    if raw is None:
        return default
    return checked(name, int(raw) if re.fullmatch(r"[0-9]{1,10}", raw) else raw, rule, 400)


def now() -> str:
    """Return the time in RFC 3339 form."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def public(row: Row) -> Row:
    """Drop the internal fields of a record."""
    return {name: value for name, value in row.items() if not name.startswith("_")}


def single(row: Row, status: int = 200) -> Response:
    """Answer with one record, and its ETag if it has a revision."""
    response = jsonify(data=public(row))
    response.status_code = status
    if "revision" in row:
        response.set_etag(str(row["revision"]))
    return response


def numbered_page(rows: list[Row]) -> Response:
    """Answer with the page that `page` and `perPage` ask for."""
    page, size = query("page", whole(1, MAX_INT), 1), query("perPage", whole(1, 50), 20)
    data = [public(row) for row in rows[(page - 1) * size : page * size]]
    return jsonify(data=data, meta={"page": page, "perPage": size, "totalCount": len(rows)})


def create_app(bug: str | None = None) -> Flask:
    """Build the service with an empty store."""
    bug = bug or os.environ.get("SERVICE_BUG") or None
    if bug is not None and bug not in BUGS:
        raise ValueError(f"Unknown bug: {bug}")

    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    lock = threading.RLock()
    serials: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1001))
    tables: dict[str, dict[int, Row]] = {kind: {} for kind in ("depot", "item", "shipment", "count")}
    listed_items: dict[int, set[int]] = {}

    def insert(kind: str, fields: Row) -> Row:
        with lock:
            row = {"id": next(serials[kind]), "_tenant": g.tenant, "createdAt": now(), **fields}
            if kind != "count":
                row["updatedAt"] = now()
            tables[kind][row["id"]] = row
            return row

    def update(kind: str, row: Row, changes: Row) -> Row:
        with lock:
            if row["id"] not in tables[kind]:
                refuse(404, f"No such {kind}")
            tables[kind][row["id"]] = {**row, **changes, "updatedAt": now()}
            return tables[kind][row["id"]]

    def select(kind: str, **where: Any) -> list[Row]:
        where = {"_tenant": g.tenant, **where}
        with lock:
            return [row for row in tables[kind].values() if all(row[k] == v for k, v in where.items())]

    def find(kind: str, raw_id: str, depot_id: str | None = None, *, any_tenant: bool = False) -> Row:
        row = tables[kind].get(int(raw_id)) if re.fullmatch(r"[0-9]{1,10}", raw_id) else None
        if row is None or (row["_tenant"] != g.tenant and not any_tenant):
            refuse(404, f"No such {kind}")
        if depot_id is not None and str(row["depotId"]) != depot_id:
            refuse(404, f"No such {kind}")
        return row

    def count_status(count: Row) -> str:
        age = time.monotonic() - count["_started"]
        if age < 0.3 or (bug == "count_requeued" and 0.8 <= age < 1.3):
            return "pending"
        return "running" if age < 1.6 else "completed"

    def count_view(count: Row) -> Row:
        status = count_status(count)
        done = status == "completed"
        return {
            **count,
            "status": status,
            "lineCount": len(count["_lines"]) if done else None,
            "totalUnits": sum(line["quantity"] for line in count["_lines"]) if done else None,
        }

    @app.errorhandler(HTTPException)
    def render_error(exc: HTTPException) -> tuple[Response, int]:
        response = jsonify(error={"code": exc.name.upper().replace(" ", "_"), "message": exc.description})
        response.headers.extend([pair for pair in exc.get_headers() if pair[0] == "Allow"])
        return response, exc.code or 400

    @app.before_request
    def authenticate() -> None:
        if request.endpoint == "document":
            return
        g.tenant = KEYS.get(request.headers.get("X-Api-Key", ""))
        if g.tenant is None:
            refuse(401, "Missing or unknown API key")

    @app.get("/openapi.yaml")
    def document() -> Response:
        return Response(SPEC.read_bytes(), mimetype="application/yaml")

    @app.get("/carriers")
    def list_carriers() -> Response:
        return numbered_page(CARRIERS)

    @app.get("/carriers/<carrier_id>")
    def get_carrier(carrier_id: str) -> Response:
        for carrier in CARRIERS:
            if str(carrier["id"]) == carrier_id:
                return single(carrier)
        refuse(404, "No such carrier")

    @app.get("/depots")
    def list_depots() -> Response:
        return numbered_page(select("depot")[::-1])

    @app.post("/depots")
    def create_depot() -> Response:
        fields = read_body(DEPOT)
        with nullcontext() if bug == "depot_name_race" else lock:
            if select("depot", name=fields["name"]):
                refuse(409, "That name is already in use")
            time.sleep(STORAGE_WAIT)
            return single(insert("depot", fields), 201)

    @app.get("/depots/<depot_id>")
    def get_depot(depot_id: str) -> Response:
        return single(find("depot", depot_id))

    @app.patch("/depots/<depot_id>")
    def update_depot(depot_id: str) -> Response:
        changes = read_body(DEPOT, partial=True)
        with lock:
            depot = find("depot", depot_id)
            name = changes.get("name", depot["name"])
            if name != depot["name"] and select("depot", name=name):
                if bug == "refused_patch_applies":
                    update("depot", depot, {**changes, "name": depot["name"]})
                refuse(409, "That name is already in use")
            return single(update("depot", depot, changes))

    @app.delete("/depots/<depot_id>")
    def delete_depot(depot_id: str) -> Response:
        with lock:
            depot = find("depot", depot_id)
            for kind in ("item", "shipment", "count"):
                for row in select(kind, depotId=depot["id"]):
                    del tables[kind][row["id"]]
            del tables["depot"][depot["id"]]
        return Response(status=204)

    @app.get("/depots/<depot_id>/items")
    def list_items(depot_id: str) -> Response:
        depot = find("depot", depot_id)
        rows = select("item", depotId=depot["id"])
        if rows and bug == "item_list_not_refreshed":
            known = listed_items.setdefault(depot["id"], {row["id"] for row in rows})
            rows = [row for row in rows if row["id"] in known]
        if category := query("category", ITEM["category"]):
            rows = [row for row in rows if row["category"] == category]
        if (least := query("minQuantity", ITEM["quantity"])) is not None:
            least += bug == "min_quantity_exclusive"
            rows = [row for row in rows if row["quantity"] >= least]
        field = query("sortBy", one_of("id", "sku", "quantity"), "id")
        descending = query("order", one_of("asc", "desc"), "asc") == "desc"
        return numbered_page(sorted(rows, key=lambda row: row[field], reverse=descending))

    @app.post("/depots/<depot_id>/items")
    def create_item(depot_id: str) -> Response:
        fields = read_body(ITEM)
        with lock:
            depot = find("depot", depot_id)
            if select("item", depotId=depot["id"], sku=fields["sku"]):
                refuse(409, "That SKU is already stocked here")
            return single(insert("item", {**fields, "depotId": depot["id"], "revision": 1}), 201)

    @app.get("/depots/<depot_id>/items/<item_id>")
    def get_item(depot_id: str, item_id: str) -> Response:
        return single(find("item", item_id, depot_id))

    @app.put("/depots/<depot_id>/items/<item_id>")
    def replace_item(depot_id: str, item_id: str) -> Response:
        fields = read_body(ITEM)
        with nullcontext() if bug == "if_match_race" else lock:
            item = find("item", item_id, depot_id, any_tenant=bug == "item_put_skips_tenant")
            if "If-Match" in request.headers and not request.if_match.contains(str(item["revision"])):
                refuse(412, "The item has changed")
            time.sleep(STORAGE_WAIT)
            with lock:
                twins = select("item", _tenant=item["_tenant"], depotId=item["depotId"], sku=fields["sku"])
                if any(twin["id"] != item["id"] for twin in twins):
                    refuse(409, "That SKU is already stocked here")
                if bug == "put_adds_quantity":
                    fields["quantity"] = min(fields["quantity"] + item["quantity"], 1_000_000)
                return single(update("item", item, {**fields, "revision": item["revision"] + 1}))

    @app.delete("/depots/<depot_id>/items/<item_id>")
    def delete_item(depot_id: str, item_id: str) -> Response:
        with lock:
            del tables["item"][find("item", item_id, depot_id)["id"]]
        return Response(status=204)

    @app.get("/depots/<depot_id>/shipments")
    def list_shipments(depot_id: str) -> Response:
        rows = select("shipment", depotId=find("depot", depot_id)["id"])
        if status := query("status", one_of("booked", "cancelled")):
            rows = [row for row in rows if row["status"] == status]
        size = query("perPage", whole(1, 50), 20)
        cursor = request.args.get("cursor", "s0")
        if not re.fullmatch(r"s[0-9]{1,10}", cursor):
            refuse(400, "cursor is not valid")
        window = [row for row in rows if row["id"] > int(cursor[1:])][: size + 1]
        page = window if bug == "page_keeps_lookahead" else window[:size]
        next_cursor = f"s{page[-1]['id']}" if len(window) > size else None
        return jsonify(data=[public(row) for row in page], meta={"nextCursor": next_cursor})

    @app.post("/depots/<depot_id>/shipments")
    def create_shipment(depot_id: str) -> Response:
        fields = read_body(SHIPMENT)
        if bug == "created_at_from_client" and isinstance(g.body.get("createdAt"), str):
            fields["createdAt"] = g.body["createdAt"]
        with lock:
            depot = find("depot", depot_id)
            return single(insert("shipment", {**fields, "depotId": depot["id"], "status": "booked"}), 201)

    @app.get("/shipments/<shipment_id>")
    def get_shipment(shipment_id: str) -> Response:
        return single(find("shipment", shipment_id))

    @app.delete("/shipments/<shipment_id>")
    def cancel_shipment(shipment_id: str) -> Response:
        with lock:
            shipment = find("shipment", shipment_id)
            if shipment["status"] != "cancelled":
                shipment = update("shipment", shipment, {"status": "cancelled"})
            return single(shipment)

    @app.post("/depots/<depot_id>/counts")
    def start_count(depot_id: str) -> Response:
        with lock:
            depot = find("depot", depot_id)
            items = select("item", depotId=depot["id"])
            lines = [{"itemId": row["id"], "sku": row["sku"], "quantity": row["quantity"]} for row in items]
            count = insert("count", {"depotId": depot["id"], "_lines": lines, "_started": time.monotonic()})
        response = single(count_view(count), 202)
        response.headers["Location"] = f"/counts/{count['id']}"
        return response

    @app.get("/counts/<count_id>")
    def get_count(count_id: str) -> Response:
        return single(count_view(find("count", count_id)))

    @app.get("/counts/<count_id>/result")
    def get_count_result(count_id: str) -> Response:
        count = find("count", count_id, any_tenant=bug == "count_result_skips_tenant")
        if count_status(count) != "completed":
            refuse(409, "The count has not completed")
        lines = count["_lines"][:-1] if bug == "count_result_short" else count["_lines"]
        units = sum(line["quantity"] for line in lines)
        return single({"countId": count["id"], "lineCount": len(lines), "totalUnits": units, "lines": lines})

    return app


app = create_app()

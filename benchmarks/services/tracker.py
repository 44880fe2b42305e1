"""A project and task tracker with background exports. Run with `uvicorn tracker:app`."""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID, uuid4

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

BUGS = {
    "task_list_skips_owner": "Another account can list the tasks of a project that it cannot read.",
    "task_delete_skips_owner": "Another account can delete a task that it cannot read.",
    "total_counts_deleted": "The total of a task list counts deleted tasks that the pages leave out.",
    "estimate_sorted_as_text": "Sorting tasks by estimate compares the numbers as text.",
    "project_list_stale": "The project list shows each project as it was created, unlike its own read.",
    "priority_filter_lost": "The priority filter on tasks is ignored when a status filter is also given.",
    "patch_resets_priority": "Patching a task without a priority resets the priority to normal.",
    "tasks_outlive_project": "Tasks can still be read after their project is deleted.",
    "slug_duplicated_by_update": "Patching a project can give it a slug that is already in use.",
    "idempotency_race": "Simultaneous task creates with one Idempotency-Key make several tasks.",
    "cancelled_export_finishes": "A cancelled export later becomes succeeded.",
    "stream_always_succeeds": "The event stream of a cancelled export ends by saying that it succeeded.",
}
KEYS = {"alice-key": "alice", "bob-key": "bob"}
FINAL = ("succeeded", "cancelled")
STORAGE_WAIT = 0.02

T = TypeVar("T")
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120, pattern=r"\S")]
Text = Annotated[str, Field(max_length=2000)]
Slug = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9-]{1,40}$", description="Unique in the account; stored in lower case."),
    AfterValidator(str.lower),
]
Hours = Annotated[int, Field(ge=0, le=500, strict=True)]
Status = Literal["todo", "doing", "done"]
Priority = Literal["low", "normal", "high"]


class Error(BaseModel):
    detail: str


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ProjectCreate(Input):
    slug: Slug
    name: Name = Field(description="Surrounding whitespace is trimmed.")
    description: Text = ""


class ProjectUpdate(Input):
    slug: Slug | None = None
    name: Name | None = None
    description: Text | None = None


class Project(BaseModel):
    id: UUID
    owner: str
    slug: str
    name: str
    description: str
    created_at: datetime
    updated_at: datetime


class TaskCreate(Input):
    title: Name = Field(description="Surrounding whitespace is trimmed.")
    notes: Text = ""
    status: Status = "todo"
    priority: Priority = "normal"
    estimate_hours: Hours = 0


class TaskUpdate(Input):
    title: Name | None = None
    notes: Text | None = None
    status: Status | None = None
    priority: Priority | None = None
    estimate_hours: Hours | None = None


class Task(BaseModel):
    id: UUID
    project_id: UUID
    owner: str
    title: str
    notes: str
    status: Status
    priority: Priority
    estimate_hours: int
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None = None


class Label(BaseModel):
    id: UUID
    name: str
    color: str


class Export(BaseModel):
    id: UUID
    project_id: UUID
    owner: str
    status: Literal["queued", "running", "succeeded", "cancelled"]
    task_count: int
    created_at: datetime
    updated_at: datetime


class ExportResult(BaseModel):
    export_id: UUID
    task_count: int
    tasks: list[Task]


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int = Field(description="How many items match, over all pages.")
    limit: int
    offset: int


class Paging(BaseModel):
    limit: int = Field(20, ge=1, le=100)
    offset: int = Field(0, ge=0, le=1_000_000)


class ProjectQuery(Paging):
    slug: Slug | None = None
    sort: Literal["created_at", "-created_at", "slug", "-slug"] = "-created_at"


class TaskQuery(Paging):
    status: Status | None = None
    priority: Priority | None = None
    include_deleted: bool = False
    sort: Literal["created_at", "-created_at", "estimate_hours", "-estimate_hours"] = "created_at"


Owned = TypeVar("Owned", Project, Task, Export)
bearer = HTTPBearer(auto_error=False)


def authenticate(credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> str:
    """Return the account that the bearer key belongs to."""
    if credentials is None or credentials.credentials not in KEYS:
        raise HTTPException(401, "Missing or unknown key", {"WWW-Authenticate": "Bearer"})
    return KEYS[credentials.credentials]


Account = Annotated[str, Depends(authenticate)]


def errors(*codes: int) -> dict[int | str, dict[str, Any]]:
    """Describe refusals for the OpenAPI document."""
    return {code: {"model": Error} for code in codes}


def fresh(owner: str) -> dict[str, Any]:
    """Return the fields that the server sets on every new record."""
    now = datetime.now(UTC)
    return {"id": uuid4(), "owner": owner, "created_at": now, "updated_at": now}


def save(table: dict[UUID, Owned], row: Owned, **changes: Any) -> Owned:
    """Store a changed copy of a record."""
    table[row.id] = row.model_copy(update={**changes, "updated_at": datetime.now(UTC)})
    return table[row.id]


def find(table: dict[UUID, Owned], row_id: UUID, account: str, *, any_owner: bool = False) -> Owned:
    """Fetch a record, treating those of other accounts as missing."""
    row = table.get(row_id)
    if row is None or (row.owner != account and not any_owner):
        raise HTTPException(404, "Not found")
    return row


def paginate(rows: list[T], paging: Paging) -> Page[T]:
    """Cut one page out of a list."""
    items = rows[paging.offset : paging.offset + paging.limit]
    return Page(items=items, total=len(rows), limit=paging.limit, offset=paging.offset)


def create_app(bug: str | None = None) -> FastAPI:
    """Build the service with an empty store."""
    bug = bug or os.environ.get("SERVICE_BUG") or None
    if bug is not None and bug not in BUGS:
        raise ValueError(f"Unknown bug: {bug}")

    app = FastAPI(
        title="Tracker",
        version="1.4.0",
        description="Projects, tasks and exports are private to their account. Labels are shared.",
        redirect_slashes=False,
    )
    api = APIRouter(prefix="/v1", dependencies=[Depends(authenticate)], responses=errors(401, 422))
    lock, replay_lock = threading.Lock(), threading.Lock()
    projects: dict[UUID, Project] = {}
    project_index: dict[UUID, Project] = {}
    tasks: dict[UUID, Task] = {}
    exports: dict[UUID, Export] = {}
    snapshots: dict[UUID, list[Task]] = {}
    replays: dict[tuple[UUID, str | None], tuple[TaskCreate, Task]] = {}
    palette = {"design": "#8250df", "support": "#1a7f37", "urgent": "#cf222e"}
    labels = [Label(id=uuid4(), name=name, color=color) for name, color in palette.items()]

    @app.exception_handler(RequestValidationError)
    def invalid_request(_request: Request, exc: RequestValidationError) -> JSONResponse:
        detail = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in exc.errors()[:5])
        return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 422)

    def require_free_slug(account: str, slug: str) -> None:
        if any(p.owner == account and p.slug == slug for p in projects.values()):
            raise HTTPException(409, "That slug is already in use")

    def run_export(export_id: UUID) -> None:
        for wait, before, after in ((0.4, "queued", "running"), (1.0, "running", "succeeded")):
            time.sleep(wait)
            with lock:
                export = exports.get(export_id)
                if export is None:
                    return
                if export.status == before or (bug == "cancelled_export_finishes" and after == "succeeded"):
                    save(exports, export, status=after)

    @api.get("/labels")
    def list_labels(query: Annotated[Paging, Query()]) -> Page[Label]:
        """List the built-in labels, which every account can see."""
        return paginate(labels, query)

    @api.get("/labels/{label_id}", responses=errors(404))
    def get_label(label_id: UUID) -> Label:
        """Read a built-in label, which every account can see."""
        for label in labels:
            if label.id == label_id:
                return label
        raise HTTPException(404, "Not found")

    @api.get("/projects")
    def list_projects(account: Account, query: Annotated[ProjectQuery, Query()]) -> Page[Project]:
        """List the account's projects."""
        with lock:
            rows = [p for p in project_index.values() if p.owner == account and query.slug in (None, p.slug)]
        rows.sort(key=lambda p: getattr(p, query.sort.lstrip("-")), reverse=query.sort.startswith("-"))
        return paginate(rows, query)

    @api.post("/projects", status_code=201, responses=errors(400, 409))
    def create_project(account: Account, body: ProjectCreate) -> Project:
        """Create a project."""
        with lock:
            require_free_slug(account, body.slug)
            project = Project(**fresh(account), **body.model_dump())
            projects[project.id] = project_index[project.id] = project
            return project

    @api.get("/projects/{project_id}", responses=errors(404))
    def get_project(account: Account, project_id: UUID) -> Project:
        """Read a project."""
        return find(projects, project_id, account)

    @api.patch("/projects/{project_id}", responses=errors(400, 404, 409))
    def update_project(account: Account, project_id: UUID, body: ProjectUpdate) -> Project:
        """Change a project. Fields that are absent or null keep their values."""
        with lock:
            project = find(projects, project_id, account)
            if body.slug and body.slug != project.slug and bug != "slug_duplicated_by_update":
                require_free_slug(account, body.slug)
            project = save(projects, project, **body.model_dump(exclude_none=True))
            if bug != "project_list_stale":
                project_index[project_id] = project
            return project

    @api.delete("/projects/{project_id}", status_code=204, responses=errors(404))
    def delete_project(account: Account, project_id: UUID) -> Response:
        """Remove a project for good, with its tasks and exports."""
        with lock:
            find(projects, project_id, account)
            del projects[project_id], project_index[project_id]
            for export in [e for e in exports.values() if e.project_id == project_id]:
                del exports[export.id], snapshots[export.id]
            if bug != "tasks_outlive_project":
                for task in [t for t in tasks.values() if t.project_id == project_id]:
                    del tasks[task.id]
        return Response(status_code=204)

    @api.get("/projects/{project_id}/tasks", responses=errors(404))
    def list_tasks(account: Account, project_id: UUID, query: Annotated[TaskQuery, Query()]) -> Page[Task]:
        """List the tasks of a project that match all the given filters."""
        with lock:
            find(projects, project_id, account, any_owner=bug == "task_list_skips_owner")
            matches = [t for t in tasks.values() if t.project_id == project_id]
        if query.status:
            matches = [t for t in matches if t.status == query.status]
        if query.priority and not (query.status and bug == "priority_filter_lost"):
            matches = [t for t in matches if t.priority == query.priority]
        rows = [t for t in matches if query.include_deleted or t.deleted_at is None]

        def sort_key(task: Task) -> Any:
            value = getattr(task, query.sort.lstrip("-"))
            return str(value) if bug == "estimate_sorted_as_text" else value

        page = paginate(sorted(rows, key=sort_key, reverse=query.sort.startswith("-")), query)
        if bug == "total_counts_deleted":
            page.total = len(matches)
        return page

    @api.post("/projects/{project_id}/tasks", status_code=201, responses=errors(400, 404, 409))
    def create_task(
        account: Account,
        project_id: UUID,
        body: TaskCreate,
        key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)] = None,
    ) -> Task:
        """Create a task.

        Repeating an Idempotency-Key in a project returns the first answer, or 409 if the body differs.
        """
        with replay_lock if key and bug != "idempotency_race" else nullcontext():
            find(projects, project_id, account)
            if (project_id, key) in replays:
                first_body, task = replays[project_id, key]
                if first_body.model_dump() != body.model_dump():
                    raise HTTPException(409, "That Idempotency-Key was used with another body")
                return task
            with lock:
                find(projects, project_id, account)
                task = Task(**fresh(account), project_id=project_id, **body.model_dump())
                tasks[task.id] = task
            if key:
                time.sleep(STORAGE_WAIT)
                replays[project_id, key] = (body, task)
            return task

    @api.get("/tasks/{task_id}", responses=errors(404))
    def get_task(account: Account, task_id: UUID) -> Task:
        """Read a task. A deleted task has `deleted_at` set."""
        return find(tasks, task_id, account)

    @api.patch("/tasks/{task_id}", responses=errors(400, 404, 409))
    def update_task(account: Account, task_id: UUID, body: TaskUpdate) -> Task:
        """Change a task that is not deleted. Fields that are absent or null keep their values."""
        changes = body.model_dump(exclude_none=True)
        if bug == "patch_resets_priority":
            changes.setdefault("priority", "normal")
        with lock:
            task = find(tasks, task_id, account)
            if task.deleted_at:
                raise HTTPException(409, "The task is deleted")
            return save(tasks, task, **changes)

    @api.delete("/tasks/{task_id}", status_code=204, responses=errors(404))
    def delete_task(account: Account, task_id: UUID) -> Response:
        """Soft-delete a task. It stays readable, and is listed only with `include_deleted`."""
        with lock:
            task = find(tasks, task_id, account, any_owner=bug == "task_delete_skips_owner")
            if task.deleted_at is None:
                save(tasks, task, deleted_at=datetime.now(UTC))
        return Response(status_code=204)

    @api.post("/projects/{project_id}/exports", status_code=202, responses=errors(404))
    def start_export(account: Account, project_id: UUID) -> Export:
        """Export a project's tasks as they are now. The job is queued, runs, then succeeds."""
        with lock:
            find(projects, project_id, account)
            rows = [t for t in tasks.values() if t.project_id == project_id and t.deleted_at is None]
            export = Export(**fresh(account), project_id=project_id, status="queued", task_count=len(rows))
            exports[export.id], snapshots[export.id] = export, rows
        threading.Thread(target=run_export, args=(export.id,), daemon=True).start()
        return export

    @api.get("/exports/{export_id}", responses=errors(404))
    def get_export(account: Account, export_id: UUID) -> Export:
        """Read an export. The statuses `succeeded` and `cancelled` are final."""
        return find(exports, export_id, account)

    @api.post("/exports/{export_id}/cancel", responses=errors(404, 409))
    def cancel_export(account: Account, export_id: UUID) -> Export:
        """Cancel an export that has not finished."""
        with lock:
            export = find(exports, export_id, account)
            if export.status in FINAL:
                raise HTTPException(409, "The export has finished")
            return save(exports, export, status="cancelled")

    @api.get("/exports/{export_id}/result", responses=errors(404, 409))
    def get_export_result(account: Account, export_id: UUID) -> ExportResult:
        """Download an export. Answers 409 unless it has succeeded."""
        with lock:
            export = find(exports, export_id, account)
            if export.status != "succeeded":
                raise HTTPException(409, "The export has not succeeded")
            return ExportResult(export_id=export_id, task_count=export.task_count, tasks=snapshots[export_id])

    @api.get(
        "/exports/{export_id}/events",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}, **errors(404)},
    )
    def stream_export(account: Account, export_id: UUID) -> StreamingResponse:
        """Send the export as a `status` event, now and at each change, until it is final."""
        find(exports, export_id, account)

        async def events() -> AsyncIterator[str]:
            last = None
            while export := exports.get(export_id):
                if export.status in FINAL and bug == "stream_always_succeeds":
                    export = export.model_copy(update={"status": "succeeded"})
                if export.status != last:
                    last = export.status
                    yield f"event: status\ndata: {export.model_dump_json()}\n\n"
                if last in FINAL:
                    return
                await asyncio.sleep(0.05)

        return StreamingResponse(events(), media_type="text/event-stream")

    app.include_router(api)
    return app


app = create_app()

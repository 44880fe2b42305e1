"""Routes that only read: the balance, the roles and the models."""

from troth.serving import Call, Reply

from .account import CouncilAccount
from .catalogue import MODELS, ROLES
from .council import SessionType
from .service import mock


@mock.operation("getBalance")
def get_balance(call: Call, account: CouncilAccount) -> Reply:
    balance = {
        "questions_remaining": account.pool.remaining(call.now),
        "questions_total": account.pool.total(call.now),
        "autoconfig_mode": account.settings.autoconfig_mode,
    }
    return Reply(200, balance)


@mock.operation("listRoles")
def list_roles(call: Call, account: CouncilAccount) -> Reply:
    roles = [
        {
            "id": role_id,
            "name": role.name,
            "description_markdown": f"**{role.name}** looks at {role.concern}.",
            "category": role.category,
            "status": "published",
            "scope": "system",
        }
        for role_id, role in ROLES.items()
    ]
    return Reply(200, {"roles": roles})


@mock.operation("listModels")
def list_models(call: Call, account: CouncilAccount) -> Reply:
    models = [
        {"name": name, **model._asdict(), "session_types": list(SessionType), "priority": 1}
        for name, model in MODELS.items()
    ]
    return Reply(200, models)

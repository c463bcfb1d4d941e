"""Which models and settings a guest may use. A model on another server or in a cloud may cost the owner money."""

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.servers.base import ModelInfo, Server
from pannier.servers.registry import Servers
from pannier.store.preferences import Preference
from pannier.store.user import User

SHARED_MODELS = Preference("shared_models", dict[str, bool], {})  # the owner's choices, by model id


def allowed_settings(user: User, settings: Settings) -> Settings:
    if user.published:
        return user.published.settings
    # A library is a folder on the owner's machine.
    return settings if user.is_owner else settings.changed(library="")


def is_shared(servers: Servers, owner: User, model: ModelInfo) -> bool:
    """At first, only what Pannier's own Ollama runs itself: even a local endpoint may be a proxy to a paid one."""
    is_own = not servers.endpoints.owner_of(model.id) and model.remote_host == servers.own_host
    return owner.store.preferences.get(SHARED_MODELS).get(model.id, is_own)


def may_use(servers: Servers, owner: User, user: User, model: ModelInfo) -> bool:
    if user.published:
        return model.id == user.published.settings.model
    return user.is_owner or is_shared(servers, owner, model)


async def find_model(servers: Servers, owner: User, user: User, wanted: str) -> tuple[Server, ModelInfo]:
    server, model = await servers.find(wanted)
    if may_use(servers, owner, user, model):
        return server, model
    others = [other for other in servers.known if may_use(servers, owner, user, other)]
    if others and not wanted:  # the owner's default is not among them
        return await find_model(servers, owner, user, others[0].id)
    remedy = "choose another" if others else "ask them to share one"
    raise PannierError(f"The owner has not shared the model {model.label}; {remedy}.")

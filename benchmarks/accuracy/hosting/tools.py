"""Servers, deploys and incidents, as an operator writes them: slugs, short names, a list parameter. All mock data."""

import re
from typing import Literal

from pannier import tool

HOSTS = {
    "web-1": {"region": "Frankfurt", "os": "Debian 12", "ram_gb": 16, "state": "up"},
    "web-2": {"region": "Dublin", "os": "Ubuntu 24.04", "ram_gb": 32, "state": "up"},
    "db-main": {"region": "Helsinki", "os": "Rocky 9", "ram_gb": 128, "state": "up"},
    "queue-a": {"region": "Warsaw", "os": "Alpine 3", "ram_gb": 8, "state": "down"},
}
CPU = {"web-1": 37, "web-2": 82, "db-main": 64, "queue-a": 0}
SERVICES = {
    "checkout": {"host": "web-2", "team": "Falcon"},
    "search": {"host": "web-1", "team": "Otter"},
    "mailer": {"host": "queue-a", "team": "Lynx"},
}
DEPLOYS = {
    ("checkout", "prod"): {"version": "4.8.1", "by": "Sanne", "result": "ok"},
    ("checkout", "staging"): {"version": "4.9.0", "by": "Kofi", "result": "failed"},
    ("search", "prod"): {"version": "2.13.5", "by": "Mirela", "result": "ok"},
    ("search", "staging"): {"version": "2.14.0", "by": "Mirela", "result": "ok"},
    ("mailer", "prod"): {"version": "0.7.3", "by": "Kofi", "result": "ok"},
}
INCIDENTS = [
    {"id": "INC-731", "title": "Receipts not being sent", "severity": "critical", "assignee": "Kofi"},
    {"id": "INC-748", "title": "Slow autocomplete", "severity": "minor", "assignee": "Mirela"},
]
CERTS = {"pay.acme.test": 19, "www.acme.test": 143, "api.acme.test": 58}


def slug(text):
    return re.sub(r"[ -]service$", "", text.lower().strip()).removesuffix("s")


@tool
def host_info(host: str) -> dict:
    """Region, OS, memory and state of a server."""
    return HOSTS.get(host.lower(), {"error": "unknown host"})


@tool
def cpu_load(hosts: list[str]) -> dict:
    """Current CPU % for each host."""
    names = re.findall(r"[\w-]+", hosts) if isinstance(hosts, str) else hosts
    return {name: CPU.get(name.lower()) for name in names}


@tool
def describe_service(service: str) -> dict | None:
    """Which host runs a service and which team owns it."""
    return SERVICES.get(slug(service))


@tool
def last_deploy(service: str, env: Literal["prod", "staging"] = "prod") -> dict | None:
    """Most recent deploy of a service."""
    return DEPLOYS.get((slug(service), (env or "prod").lower().replace("production", "prod")))


@tool
def open_incidents() -> list[dict]:
    """Unresolved incidents."""
    return INCIDENTS


@tool
def cert_days_left(domain: str) -> int | None:
    """Days until a domain's TLS certificate expires."""
    return CERTS.get(domain.lower())


@tool(writes=True)
def resolve_incident(incident_id: str) -> str:
    """Mark an incident resolved."""
    found = next((one for one in INCIDENTS if one["id"][4:] == re.sub(r"\D", "", str(incident_id))), None)
    return f"{found['id']} resolved" if found else "no such incident"


@tool(writes=True)
def reboot(host: str) -> dict:
    """Reboot a server."""
    return {"host": host.lower(), "state": "rebooting"} if host.lower() in HOSTS else {"error": "unknown host"}

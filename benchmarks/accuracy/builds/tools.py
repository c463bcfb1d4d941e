"""A team's build server."""

from typing import Literal

from pannier import tool

PROJECTS = {"billing-api": 12, "web-frontend": 27, "mobile-app": 35}
BUILDS = [
    {"number": 4410, "project_id": 12, "branch": "main", "result": "passed", "seconds": 312, "author": "Ines Duarte"},
    {
        "number": 4417,
        "project_id": 12,
        "branch": "fix-rounding",
        "result": "failed",
        "seconds": 95,
        "author": "Kofi Mensah",
    },
    {
        "number": 4423,
        "project_id": 12,
        "branch": "vat-rules",
        "result": "running",
        "seconds": 48,
        "author": "Ines Duarte",
    },
    {
        "number": 5102,
        "project_id": 27,
        "branch": "dark-theme",
        "result": "failed",
        "seconds": 640,
        "author": "Yuki Sato",
    },
    {
        "number": 6230,
        "project_id": 35,
        "branch": "offline-sync",
        "result": "passed",
        "seconds": 1180,
        "author": "Petra Novak",
    },
]
LOGS = {
    4417: "AssertionError in test_invoice_total: expected 19.99, got 20.0",
    5102: "npm ERR! missing module 'color-utils'",
}
VERSIONS = {"staging": "3.8.1", "production": "3.7.4"}


@tool
def project_by_name(name: str):
    """Look up a project."""
    key = name.lower().replace(" ", "-")
    return next(({"project_id": id, "name": one} for one, id in PROJECTS.items() if key in one or one in key), None)


@tool
def recent_builds(project_id: int, limit: int = 10) -> list[dict]:
    """Latest builds of a project.

    Args:
        project_id: Numeric id, from project_by_name.
        limit: Max rows.
    """
    return [one for one in BUILDS if one["project_id"] == project_id][:limit]


@tool
def build_info(number: int) -> dict:
    """Result, branch, duration and author of a build."""
    return {one["number"]: one for one in BUILDS}[number]


@tool
def error_log(number: int) -> str | None:
    """Last error line of a failed build."""
    return LOGS.get(number)


@tool
def deployed_version(environment: Literal["staging", "production"]) -> str:
    """Version that is live."""
    return VERSIONS[environment]


@tool
def queue_length() -> int:
    """Jobs waiting for a runner."""
    return 14


@tool(writes=True)
def rerun(number: int, clear_cache: bool = False) -> bool:
    """Start a build again. Returns False if it is still running."""
    return any(one["number"] == number and one["result"] != "running" for one in BUILDS)

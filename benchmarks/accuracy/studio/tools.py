"""A game studio's tools, with fixed data so that every answer can be checked."""

import json
from typing import Literal

from pannier import tool

BUILDS = {
    4812: {"status": "failed", "error": "shader compilation error", "branch": "water-fx", "started_by": "Priya"},
    4813: {"status": "passed", "branch": "save-system", "started_by": "Tomas"},
    4820: {"status": "cancelled", "branch": "boss-arena", "started_by": "Gwen"},
}
PEOPLE = {
    "priya": "Priya Raman is a graphics programmer in the Lisbon office. Her workstation is ws-14.",
    "tomas": "Tomas Berg is a sound designer in the Oslo office. His workstation is ws-27.",
    "gwen": "Gwen Holloway is a level designer in the Dublin office. Her workstation is ws-31.",
}
MACHINES = {
    "ws-14": "state=online os=Windows cpu_load=35% free_disk=410GB",
    "ws-27": "state=online os=macOS cpu_load=12% free_disk=76GB",
    "ws-31": "state=online os=Fedora cpu_load=58% free_disk=190GB",
    "ci-02": "state=online os=Ubuntu cpu_load=97% free_disk=53GB",
    "render-05": "state=offline reason=broken fan",
}
BUGS = {
    "skyforge": {"critical": 4, "major": 19, "minor": 38},
    "driftwood": {"critical": 7, "major": 11, "minor": 26},
}


@tool
def get_build(build_number: int) -> str:
    """Gets a build's status, its branch and who started it.

    Args:
        build_number: The build's number.
    """
    return json.dumps(BUILDS.get(build_number, {"error": "build not found"}))


@tool
def find_person(name: str) -> str:
    """Looks up a colleague's role, office and workstation.

    Args:
        name: The colleague's first name.
    """
    return PEOPLE.get(name.lower().partition(" ")[0], "Person not found.")


@tool
def get_machine_status(hostname: str) -> str:
    """Reports a machine's state, operating system, CPU load and free disk space.

    Args:
        hostname: The machine's hostname.
    """
    return MACHINES.get(hostname.lower(), "Machine not found.")


@tool
def count_open_bugs(project: str, severity: Literal["any", "critical", "major", "minor"] = "any") -> str:
    """Counts a project's open bugs.

    Args:
        project: Name of the project.
        severity: Only count bugs of this severity.
    """
    counts = BUGS.get(project.lower())
    if counts is None:
        return "Project not found."
    return str(sum(count for level, count in counts.items() if severity in ("any", level)))


@tool
def get_next_release() -> str:
    """Tells the version and date of the studio's next release."""
    return "Version 2.6 is due on 18 October."

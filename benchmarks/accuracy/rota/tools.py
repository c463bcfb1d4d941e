"""Staff shifts and leave: noun names, people keyed by e-mail address."""

from typing import Literal

from pannier import tool

Day = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

STAFF = {
    "pnair7@works.test": {"name": "Pia Nair", "role": "supervisor", "extension": 274},
    "okowal@works.test": {"name": "Oskar Kowal", "role": "electrician", "extension": 318},
    "bea.l@works.test": {"name": "Beatriz Lomba", "role": "receptionist", "extension": 452},
    "jt@works.test": {"name": "Jun Takeno", "role": "porter", "extension": 609},
}
SHIFTS = [
    ("monday", "early", "pnair7@works.test"),
    ("monday", "night", "jt@works.test"),
    ("tuesday", "early", "bea.l@works.test"),
    ("tuesday", "late", "okowal@works.test"),
    ("wednesday", "late", "pnair7@works.test"),
    ("thursday", "early", "bea.l@works.test"),
    ("friday", "night", "okowal@works.test"),
    ("saturday", "late", "jt@works.test"),
]
LEAVE_LEFT = {"pnair7@works.test": 17.5, "okowal@works.test": 23, "bea.l@works.test": 11, "jt@works.test": 26}
REQUESTS = [
    {"ref": "LV-204", "who": "Oskar Kowal", "from": "4 August", "days": 10, "reason": "wedding", "state": "pending"},
    {
        "ref": "LV-219",
        "who": "Jun Takeno",
        "from": "15 September",
        "days": 3,
        "reason": "moving house",
        "state": "pending",
    },
    {"ref": "LV-187", "who": "Pia Nair", "from": "2 June", "days": 5, "reason": "holiday", "state": "declined"},
]
RATES = {"early": 14.25, "late": 16.75, "night": 21.35}


@tool
def employee(name: str) -> dict | str:
    """Staff directory entry for a name."""
    for email, one in STAFF.items():
        if name.lower().strip() in f"{one['name'].lower()} {email}":
            return {**one, "email": email}
    return "nobody by that name"


@tool
def day_roster(day: Day) -> list[dict]:
    """Who works on a day this week."""
    day = day.lower().removesuffix("s")
    return [{"shift": shift, "name": STAFF[email]["name"]} for when, shift, email in SHIFTS if when == day]


@tool
def leave_balance(email: str) -> float | str:
    """Days of annual leave an employee has left."""
    return LEAVE_LEFT.get(email.lower(), "unknown e-mail address")


@tool
def pending_requests() -> list[dict]:
    """Leave requests waiting for a decision."""
    return [one for one in REQUESTS if one["state"] == "pending"]


@tool
def leave_request(ref: str) -> dict | None:
    """One leave request by its reference."""
    return next((one for one in REQUESTS if one["ref"] == ref.upper()), None)


@tool
def hourly_rate(shift: Literal["early", "late", "night"]) -> float | None:
    """Pay per hour for a shift, in pounds."""
    return RATES.get(shift.lower().removesuffix("s"))


@tool(writes=True)
def leave_decision(ref: str, decision: Literal["approve", "decline"]) -> dict:
    """Approve or decline a leave request."""
    if not any(one["ref"] == ref.upper() for one in REQUESTS):
        return {"error": "no such request"}
    return {"ref": ref.upper(), "state": "approved" if decision.lower().startswith("approve") else "declined"}

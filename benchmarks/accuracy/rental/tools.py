"""A letting agent's flats, tenants and repairs: flat codes, optional parameters, some Args sections."""

from pannier import tool

FLATS = {
    "A2": {"bedrooms": 1, "rent": 685, "sqm": 44, "vacant": False},
    "A5": {"bedrooms": 2, "rent": 845, "sqm": 63, "vacant": True},
    "B1": {"bedrooms": 3, "rent": 970, "sqm": 88, "vacant": False},
    "B4": {"bedrooms": 2, "rent": 790, "sqm": 57, "vacant": False},
    "C3": {"bedrooms": 1, "rent": 615, "sqm": 39, "vacant": True},
}
TENANTS = [
    {"tenant_id": 301, "name": "Greta Solheim", "flat": "B1", "email": "gsol@example.org"},
    {"tenant_id": 322, "name": "Idris Cole", "flat": "A2", "email": "icole88@example.org"},
    {"tenant_id": 348, "name": "Wen Farrow", "flat": "B4", "email": "farrow.w@example.org"},
]
ARREARS = {301: 0, 322: 137.5, 348: 395}
REPAIRS = [
    {"repair_id": 5106, "flat": "B1", "problem": "boiler cuts out", "quote": 480},
    {"repair_id": 5119, "flat": "B1", "problem": "cracked window", "quote": 165},
    {"repair_id": 5132, "flat": "B4", "problem": "mould in the bathroom", "quote": 230},
]
PETS = {"A5", "B1"}


def code(flat):
    return str(flat).upper().removeprefix("FLAT").strip()


@tool
def lookup_tenant(name: str) -> dict:
    """Look up a tenant by name."""
    last = (name.lower().split() or ["?"])[-1]
    return next((one for one in TENANTS if last in one["name"].lower()), {"found": False})


@tool
def flat_details(flat: str) -> dict:
    """Size and monthly rent (euros) of a flat.

    Args:
        flat: The flat's code, e.g. D7.
    """
    return {"flat": code(flat), **FLATS[code(flat)]} if code(flat) in FLATS else {"found": False}


@tool
def list_vacancies(bedrooms: int | None = None) -> list[dict]:
    """Flats that are free to let."""
    free = [
        {"flat": flat, "bedrooms": one["bedrooms"], "rent": one["rent"]} for flat, one in FLATS.items() if one["vacant"]
    ]
    return [one for one in free if not bedrooms or one["bedrooms"] == int(bedrooms)]


@tool
def rent_arrears(tenant_id: int) -> float | None:
    """Unpaid rent in euros."""
    return ARREARS.get(int(tenant_id))


@tool
def pets_allowed(flat: str) -> bool | None:
    """Whether a flat's lease allows pets."""
    return code(flat) in PETS if code(flat) in FLATS else None


@tool
def list_repairs(flat: str = "") -> list[dict]:
    """Open repair jobs.

    Args:
        flat: Only this flat. Leave empty for all.
    """
    return [one for one in REPAIRS if not flat or one["flat"] == code(flat)]


@tool(writes=True)
def report_repair(flat: str, problem: str) -> dict:
    """Log a new repair job."""
    if code(flat) not in FLATS:
        return {"error": "no such flat"}
    return {"repair_id": 5140, "flat": code(flat), "problem": problem, "status": "logged"}


@tool(writes=True)
def close_repair(repair_id: int) -> bool:
    """Mark a repair job as done."""
    return any(one["repair_id"] == int(repair_id) for one in REPAIRS)

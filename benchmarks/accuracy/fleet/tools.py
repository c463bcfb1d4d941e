"""The company's vans."""

from typing import Literal

from pannier import tool

DRIVERS = [
    {"name": "Helga Brandt", "phone": "555-0142", "depot": "Bremen", "plate": "HB-482"},
    {"name": "Samir Haddad", "phone": "555-0177", "depot": "Kassel", "plate": "KS-915"},
    {"name": "Nora Quinn", "phone": "555-0109", "depot": "Ulm", "plate": "UL-230"},
]
VANS = {
    "HB-482": {"model": "Ford Transit", "odometer_km": 874, "state": "on the road", "location": "Oldenburg"},
    "KS-915": {"model": "Fiat Ducato", "odometer_km": 652, "state": "in repair", "location": "Fulda"},
    "UL-230": {"model": "Renault Master", "odometer_km": 319, "state": "parked", "location": "Augsburg"},
}
REPAIRS = {
    "HB-482": [{"work": "brakes", "eur": 420}, {"work": "windscreen", "eur": 690}, {"work": "battery", "eur": 155}],
    "KS-915": [{"work": "clutch", "eur": 980}],
    "UL-230": [],
}


@tool
def lookup_driver(query: str) -> list[dict]:
    """Search the driver directory.

    Args:
        query: A name or part of one.
    """
    return [one for one in DRIVERS if query.lower() in one["name"].lower()]


@tool
def vehicle_status(plate: str) -> dict:
    """Fetch telematics for a vehicle.

    Args:
        plate: Licence plate, e.g. AB-123.
    """
    return VANS[plate.upper()]


@tool
def repair_history(plate: str, since_year: int | None = None) -> list[dict]:
    """Past workshop jobs for a vehicle."""
    return REPAIRS[plate.upper()]


@tool
def fuel_price(fuel: Literal["diesel", "petrol", "lpg"]) -> float:
    """Today's contract price per litre in EUR."""
    return {"diesel": 1.62, "petrol": 1.78, "lpg": 0.97}[fuel]


@tool
def is_insured(plate: str) -> bool:
    """True if the policy is current."""
    return plate.upper() in ("HB-482", "KS-915")


@tool(writes=True)
def book_service(plate: str, kind: Literal["oil", "tyres", "inspection"]) -> dict:
    """Book a workshop slot.

    Args:
        plate: Licence plate.
        kind: What is to be done.
    """
    return {"booked": True, "day": "Tuesday"} if plate.upper() in VANS else {"error": "unknown plate"}

"""A ferry company's ticket desk: records, lists, a bare number, a boolean, None and errors."""

from pannier import tool

SAILINGS = [
    {"sailing": "S204", "to": "Skarra", "departs": "07:40", "vessel": "Puffin"},
    {"sailing": "S218", "to": "Skarra", "departs": "11:15", "vessel": "Northern Tern"},
    {"sailing": "S231", "to": "Skarra", "departs": "17:50", "vessel": "Puffin"},
    {"sailing": "S310", "to": "Eldey", "departs": "09:25", "vessel": "Guillemot"},
    {"sailing": "S422", "to": "Port Annan", "departs": "12:35", "vessel": "Lady Morag"},
]
CAR_SPACES = {"S204": 0, "S218": 26, "S231": 53, "S310": 14, "S422": 37}
BOOKINGS = {
    "KX7Q": {"passenger": "Ingrid Solheim", "sailing": "S218", "adults": 2, "paid_gbp": 86.4, "state": "confirmed"},
    "MB3T": {"passenger": "Kwame Boateng", "sailing": "S310", "adults": 1, "paid_gbp": 19.5, "state": "waitlisted"},
    "RD9W": {"passenger": "Paolo Ferri", "sailing": "S422", "adults": 4, "paid_gbp": 132.0, "state": "confirmed"},
    "HN5C": {"passenger": "Aoife Byrne", "sailing": "S231", "adults": 3, "paid_gbp": 57.75, "state": "refunded"},
}
VESSELS = {
    "puffin": {"built": 1998, "max_passengers": 180, "cafe": False},
    "northern tern": {"built": 2016, "max_passengers": 450, "cafe": True},
    "guillemot": {"built": 2007, "max_passengers": 95, "cafe": False},
    "lady morag": {"built": 2011, "max_passengers": 320, "cafe": True},
}
LOST = ["green rucksack, held at the Skarra pier office", "reading glasses, held at the purser's desk"]


@tool
def timetable(destination: str) -> list[dict]:
    """Today's sailings from the mainland.

    Args:
        destination: Island or port, e.g. Eldey.
    """
    return [one for one in SAILINGS if one["to"].lower() in destination.lower()]


@tool
def car_spaces_left(sailing: str) -> int:
    """Free car spaces on a sailing.

    Args:
        sailing: Sailing code as in the timetable, like S100.
    """
    if sailing.upper() not in CAR_SPACES:
        raise ValueError(f"unknown sailing code {sailing!r}")
    return CAR_SPACES[sailing.upper()]


@tool
def booking_lookup(ref: str) -> dict | None:
    """booking by reference"""
    return BOOKINGS.get(ref.strip().upper())


@tool
def vessel_info(name: str) -> dict:
    """Year built, passenger capacity and facilities of one of our boats."""
    return next((facts for boat, facts in VESSELS.items() if boat in name.lower()), {"error": "not one of ours"})


@tool
def is_port_open(port: str) -> bool:
    """False if the harbour master has closed the port."""
    return any(known in port.lower() for known in ("skarra", "eldey"))


@tool
def lost_property(item: str) -> list[str]:
    """Search things handed in (English keywords)."""
    words = [word for word in item.lower().replace("backpack", "rucksack").split() if len(word) > 3]
    return [entry for entry in LOST if any(word in entry.split(",")[0] for word in words)]


@tool(writes=True)
def check_in(ref: str) -> str:
    """Check in everyone on a booking.

    Args:
        ref: The booking reference.
    """
    return "OK" if ref.strip().upper() in BOOKINGS else "ERR unknown reference"

"""A hotel front desk's tools, with fixed data so that every answer can be checked."""

import json
from typing import Literal

from pannier import tool

BOOKINGS = {
    "HB4471": {"guest": "Marta Kowalczyk", "home_city": "Vienna", "room": 305, "checkout": "Friday"},
    "HB2958": {"guest": "Samuel Adeyemi", "home_city": "Toronto", "room": 112, "checkout": "Sunday"},
    "HB8036": {"guest": "Leila Haddad", "home_city": "Madrid", "room": 418, "checkout": "Wednesday"},
}
ROOMS = {
    112: "Being cleaned by Rosa, ready at 14:20. Held for booking HB2958.",
    207: "Out of order because of a leaking shower.",
    305: "Occupied under booking HB4471.",
    418: "Occupied under booking HB8036. The guest has asked for extra pillows.",
    520: "Closed while the carpet is replaced.",
}
FREE = {
    "tonight": {"single": 6, "double": 14, "suite": 3},
    "tomorrow": {"single": 9, "double": 23, "suite": 5},
}
HOURS = {
    "pool": "opens=07:15 closes=21:45",
    "gym": "opens=05:30 closes=23:30",
    "spa": "opens=10:45 closes=19:15",
    "restaurant": "opens=06:30 closes=22:15",
}


@tool
def find_booking(reference: str) -> str:
    """Looks up a booking's guest, home city, room and checkout day.

    Args:
        reference: The booking reference.
    """
    return json.dumps(BOOKINGS.get(reference.upper(), {"error": "booking not found"}))


@tool
def get_room_status(room_number: int) -> str:
    """Tells what state a room is in and which booking holds it.

    Args:
        room_number: The number on the room's door.
    """
    return ROOMS.get(room_number, "Room not found.")


@tool
def count_free_rooms(
    room_type: Literal["single", "double", "suite"], night: Literal["tonight", "tomorrow"] = "tonight"
) -> str:
    """Counts the rooms of one type that are still available.

    Args:
        room_type: The type of room.
        night: Which night to check.
    """
    return str(FREE[night][room_type])


@tool
def get_opening_hours(facility: str) -> str:
    """Gets today's opening hours of a hotel facility.

    Args:
        facility: Name of the facility, such as pool or restaurant.
    """
    return HOURS.get(facility.lower(), "Facility not found.")


@tool
def get_next_shuttle() -> str:
    """Tells when and where the next airport shuttle leaves."""
    return "The next shuttle leaves at 11:35 from the side entrance."

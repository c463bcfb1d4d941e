"""A museum's tools, with fixed data so that every answer can be checked."""

import json
from typing import Literal

from pannier import tool

OBJECTS = {
    "INV-3051": {"title": "Harbour at Dusk", "material": "oil on canvas", "made_in": "Antwerp", "gallery": 12},
    "INV-7420": {"title": "Sleeping Heron", "material": "bronze", "made_in": "Kyoto", "gallery": 7},
    "INV-1968": {"title": "The Orchard", "material": "wool tapestry", "made_in": "Florence", "gallery": 21},
}
ARTISTS = {
    "verhulst": "Harbour at Dusk (inventory number INV-3051)",
    "morikawa": "Sleeping Heron (inventory number INV-7420)",
    "bellandi": "The Orchard (inventory number INV-1968)",
}
GALLERIES = {
    4: "theme=fossils wing=south curator=Helen Mbeki",
    7: "theme=sculpture wing=east curator=Owen Castellano",
    12: "theme=seascapes wing=north curator=Farah Dunmore",
    21: "theme=textiles wing=west curator=Jonas Whitlock",
}
PRICES = {"adult": 17, "student": 11, "child": 6}


@tool
def look_up_object(inventory_number: str) -> str:
    """Gets an object's title, material, place of origin and gallery from the catalogue.

    Args:
        inventory_number: The object's inventory number.
    """
    return json.dumps(OBJECTS.get(inventory_number.upper(), {"error": "object not found"}))


@tool
def find_works_by_artist(surname: str) -> str:
    """Lists the works by an artist in the museum's collection.

    Args:
        surname: The artist's surname.
    """
    return ARTISTS.get(surname.lower(), "Artist not found.")


@tool
def describe_gallery(gallery: int) -> str:
    """Tells a gallery's theme, wing and curator.

    Args:
        gallery: The gallery's number.
    """
    return GALLERIES.get(gallery, "Gallery not found.")


@tool
def quote_tickets(ticket_type: Literal["adult", "student", "child"], quantity: int = 1) -> str:
    """Gives the price of admission tickets.

    Args:
        ticket_type: The kind of ticket.
        quantity: How many tickets.
    """
    return f"That comes to {PRICES[ticket_type] * quantity} euros."


@tool
def count_visitors() -> str:
    """Counts the visitors who are in the building right now."""
    return "463"

"""A lending library's front desk: verb names, card codes and integer book ids."""

from pannier import tool

BOOKS = [
    {"book_id": 112, "title": "The Salt Orchard", "author": "Imre Valko", "year": 1998, "shelf": "F7"},
    {"book_id": 245, "title": "Winter Engines", "author": "Noor Haddix", "year": 2016, "shelf": "S3"},
    {"book_id": 318, "title": "A Map of Small Rivers", "author": "Imre Valko", "year": 2004, "shelf": "T9"},
    {"book_id": 407, "title": "Bread for Beginners", "author": "Odile Marsh", "year": 2021, "shelf": "K2"},
    {"book_id": 533, "title": "The Glass Heron", "author": "Tavi Brennock", "year": 1987, "shelf": "F4"},
]
COPIES = {112: 0, 245: 6, 318: 2, 407: 13, 533: 0}
MEMBERS = [
    {"card": "C-2081", "name": "Hanna Brodt", "branch": "Millbrook"},
    {"card": "C-3310", "name": "Yusuf Adeyo", "branch": "Eastgate"},
    {"card": "C-4476", "name": "Colm Ferris", "branch": "Harbour"},
]
LOANS = [
    {"loan_id": 7702, "card": "C-2081", "title": "The Salt Orchard", "due": "2031-05-19"},
    {"loan_id": 7745, "card": "C-2081", "title": "Bread for Beginners", "due": "2031-05-06"},
    {"loan_id": 7790, "card": "C-3310", "title": "The Glass Heron", "due": "2031-05-23"},
    {"loan_id": 7818, "card": "C-4476", "title": "Winter Engines", "due": "2031-05-27"},
]
FINES = {"C-2081": 4.75, "C-3310": 0.0, "C-4476": 12.6}
HOURS = {
    "monday": "closed",
    "tuesday": "09:30-18:00",
    "wednesday": "09:30-18:00",
    "thursday": "09:30-20:15",
    "friday": "09:30-18:00",
    "saturday": "10:00-13:45",
    "sunday": "closed",
}


@tool
def search_catalog(query: str) -> list[dict]:
    """Search books by title or author."""
    words = [word.strip("\"',.:").removesuffix("s") for word in query.lower().split()]
    words = [word for word in words if len(word) > 3 and word != "book"]
    return [one for one in BOOKS if any(word in f"{one['title']} {one['author']}".lower() for word in words)]


@tool
def count_available(book_id: int) -> int | None:
    """Copies of a book on the shelf right now."""
    return COPIES.get(int(book_id))


@tool
def find_member(name: str) -> dict | None:
    """Look up a member by name."""
    return next((one for one in MEMBERS if name.lower().strip() in one["name"].lower()), None)


@tool
def list_loans(card: str) -> list[dict] | dict:
    """List what a member has on loan.

    Args:
        card: Library card number, like C-1000.
    """
    if card.upper() not in FINES:
        return {"error": "unknown card"}
    return [one for one in LOANS if one["card"] == card.upper()]


@tool
def get_fines(card: str) -> float | dict:
    """Unpaid fines on a library card, in euros."""
    return FINES.get(card.upper(), {"error": "unknown card"})


@tool
def get_opening_hours() -> dict:
    """Opening hours for the week."""
    return HOURS


@tool(writes=True)
def renew_loan(loan_id: int) -> dict:
    """Renew a loan."""
    loan = next((one for one in LOANS if one["loan_id"] == int(loan_id)), None)
    return {**loan, "due": "2031-06-24", "renewed": True} if loan else {"error": "no such loan"}

"""A help desk's tools, with fixed data so that every answer can be checked."""

from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from pannier import tool

CUSTOMERS = {
    "alice@demo.local": "Alice Marsh, customer id 17, Gold plan",
    "bob@demo.local": "Bob Okafor, customer id 42, Trial plan",
    "zoe@example.org": "Zoe Lindqvist, customer id 58, Silver plan",
}
ORDERS = [
    (17, "open", "desk lamp", "PX-2210"),
    (17, "shipped", "keyboard", "PX-1188"),
    (42, "shipped", "tent", "PX-7341"),
    (58, "cancelled", "kettle", "PX-9002"),
]
PARCELS = {"PX-1188": "Rotterdam", "PX-7341": "Lyon", "PX-2210": "Gdansk"}
PER_DOLLAR = {"USD": 1.0, "EUR": 0.8, "GBP": 0.5, "JPY": 150.0}


@tool
def get_current_time(timezone: str = "UTC") -> str:
    """Gets the current time, optionally for a specific timezone.

    Args:
        timezone: IANA timezone id like Europe/Sofia.
    """
    now = datetime(2031, 3, 4, 9, 41, tzinfo=UTC)
    return now.astimezone(ZoneInfo(timezone)).strftime("%Y-%m-%d %H:%M %Z")


@tool
def find_customer_by_email(email: str) -> str:
    """Looks up a customer's name, id and plan by email.

    Args:
        email: Customer email address.
    """
    return CUSTOMERS.get(email.lower(), "Customer not found.")


@tool
def list_orders(customer_id: int, status: Literal["any", "open", "shipped", "cancelled"] = "any") -> str:
    """Lists a customer's orders.

    Args:
        customer_id: Numeric customer id.
        status: Only list orders in this state.
    """
    rows = [
        f"{item} ({state}, tracking code {code})"
        for owner, state, item, code in ORDERS
        if owner == customer_id and status in ("any", state)
    ]
    return "; ".join(rows) or "No orders."


@tool
def track_parcel(tracking_code: str) -> str:
    """Tells where a parcel is now.

    Args:
        tracking_code: The parcel's tracking code.
    """
    city = PARCELS.get(tracking_code.upper())
    return f"At the depot in {city}." if city else "Parcel not found."


@tool
def convert_currency(amount: float, source: str, target: str) -> str:
    """Converts money at today's rate.

    Args:
        amount: How much to convert.
        source: Three-letter code of the currency to convert from.
        target: Three-letter code of the currency to convert to.
    """
    value = amount / PER_DOLLAR[source.upper()] * PER_DOLLAR[target.upper()]
    return f"{value:g} {target.upper()}"

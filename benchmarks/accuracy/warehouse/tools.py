"""A warehouse's tools, with fixed data so that every answer can be checked."""

from typing import Literal

from pannier import tool

PRODUCTS = {
    "KB-4410": "cordless drill, 73 in stock, supplied by Norvik",
    "KB-0932": "safety goggles, 410 in stock, supplied by Altamira",
    "ZT-7756": "step ladder, 16 in stock, supplied by Brightwell",
}
SUPPLIERS = {"norvik": "Sanna Koski, 555-0142", "altamira": "Hugo Prado, 555-0177", "brightwell": "Ada Finch, 555-0109"}
INVOICES = {
    8801: "overdue, for product KB-4410",
    8802: "paid, for product ZT-7756",
    9150: "disputed, for product KB-0932",
}
PER_KILO = {"standard": 2.0, "express": 5.0}


@tool
def check_stock(sku: str) -> str:
    """Looks up a product's name, stock level and supplier.

    Args:
        sku: The product's stock code.
    """
    return PRODUCTS.get(sku.upper(), "Product not found.")


@tool
def supplier_contact(supplier: str) -> str:
    """Gives the contact person and phone number of a supplier.

    Args:
        supplier: The supplier's name.
    """
    return SUPPLIERS.get(supplier.lower(), "Supplier not found.")


@tool
def get_invoice(number: int) -> str:
    """Tells the state of an invoice and what it was for.

    Args:
        number: The invoice number.
    """
    return INVOICES.get(number, "Invoice not found.")


@tool
def shipping_quote(kilograms: float, speed: Literal["standard", "express"] = "standard") -> str:
    """Works out the price of shipping a load.

    Args:
        kilograms: Weight of the load.
        speed: How fast it must travel.
    """
    return f"{kilograms * PER_KILO[speed] + 7:g} EUR"


@tool
def freezer_temperature() -> str:
    """Reads the freezer's thermometer."""
    return "-19 degrees Celsius"

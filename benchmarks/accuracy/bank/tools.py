"""Household money, read from the bank's export."""

from pannier import tool

BALANCES = {"checking": 1843.27, "savings": 9250.0, "holiday": 615.4}
PAYEES = [
    {"payee_id": "P17", "name": "Northside Gym", "category": "sport"},
    {"payee_id": "P22", "name": "Rosa Almeida", "category": "childcare"},
    {"payee_id": "P38", "name": "Voltana Energy", "category": "utilities"},
]
PAYMENTS = {
    "P17": [{"ref": "TX-7731", "date": "2026-09-01", "amount": 34.9}],
    "P22": [
        {"ref": "TX-7702", "date": "2026-08-14", "amount": 180},
        {"ref": "TX-7765", "date": "2026-09-11", "amount": 265},
        {"ref": "TX-7790", "date": "2026-10-09", "amount": 140},
    ],
    "P38": [{"ref": "TX-7748", "date": "2026-09-05", "amount": 97.15}],
}
RATES = {"USD": 1.13, "GBP": 0.86, "JPY": 171.4, "CHF": 0.94}


@tool
def getBalance(account: str = "checking") -> float:
    """Returns the current balance of an account in euros.

    Args:
        account: One of checking, savings or holiday.
    """
    return BALANCES[account.lower().removesuffix(" account").removesuffix(" fund")]


@tool
def searchPayees(text: str) -> dict:
    """Searches the saved payees.

    Args:
        text: Part of the payee's name.
    """
    found = [one for one in PAYEES if text.lower() in one["name"].lower()]
    return {"count": len(found), "results": found}


@tool
def getPayments(payee_id: str) -> list[dict]:
    """Returns the payments made to a payee.

    Args:
        payee_id: The payee's ID.
    """
    return PAYMENTS[payee_id]


@tool
def getTransaction(ref: str) -> dict:
    """Returns one transaction.

    Args:
        ref: The reference on the statement.
    """
    for payee in PAYEES:
        for payment in PAYMENTS[payee["payee_id"]]:
            if payment["ref"] == ref.upper():
                return {**payment, "to": payee["name"]}
    return {"error": "404 Not Found"}


@tool
def getExchangeRate(currency: str) -> float:
    """Returns what one euro buys.

    Args:
        currency: ISO 4217 code.
    """
    return RATES[currency.upper()]


@tool(writes=True)
def transfer(source: str, target: str, amount: float) -> dict:
    """Moves money between the user's own accounts.

    Args:
        source: Account to take from.
        target: Account to pay into.
        amount: Euros.
    """
    if amount > BALANCES[source.lower().removesuffix(" account")]:
        return {"error": "insufficient funds"}
    return {"status": "completed", "amount": amount}


@tool(writes=True)
def freezeCard(last4: str) -> bool:
    """Blocks a card.

    Args:
        last4: Last four digits of the card number.
    """
    return True

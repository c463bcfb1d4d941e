"""Moderator tools for a hobby game server, by several hands: records, bare numbers, booleans, None and errors."""

from pannier import tool

PLAYERS = [
    {"uid": 7312, "nick": "FrostBadger", "level": 48, "clan": "Iron Owls"},
    {"uid": 5580, "nick": "mira_k", "level": 23, "clan": "Lantern Guard"},
    {"uid": 9164, "nick": "Grumbletoad", "level": 61, "clan": None},
]
BAGS = {
    7312: [{"item": "crossbow", "qty": 1}, {"item": "torch", "qty": 12}, {"item": "rope", "qty": 35}],
    5580: [{"item": "fishing rod", "qty": 1}],
    9164: [{"item": "war hammer", "qty": 1}, {"item": "honey", "qty": 6}],
}
ONLINE = {"ashvale": 134, "duskmoor": 0, "highreach": 79, "saltmarsh": 212}
MATCHES = {
    661: {"map": "Sunken Keep", "winner": "Lantern Guard", "minutes": 27, "mvp": "mira_k"},
    674: {"map": "Old Quarry", "winner": "Iron Owls", "minutes": 43, "mvp": "FrostBadger"},
    689: {"map": "Glacier Pass", "winner": None, "minutes": 8, "note": "abandoned after a server crash"},
}
RULES = {
    "afk idle inactiv away kick timeout": "Idle players are kicked after 25 minutes.",
    "clan guild member": "A clan can have at most 40 members.",
    "trade trading sell money": "Selling items for real money is forbidden.",
}


@tool
def whois(nick: str) -> dict:
    """Player profile for a nickname."""
    return next((one for one in PLAYERS if one["nick"].lower() == nick.strip().lower()), {"ok": False, "code": 404})


@tool
def getInventory(uid: int) -> list[dict]:
    """Returns the items a player is carrying.

    Args:
        uid: The player's numeric id, not the nickname.
    """
    return BAGS[int(uid)]


@tool
def online_count(realm: str) -> int:
    """players online in a realm"""
    return ONLINE[realm.lower().replace("realm", "").strip()]


@tool
def getMatch(match_no: int) -> dict | None:
    """Returns the summary of an arena match.

    Args:
        match_no: The number of the match.
    """
    return MATCHES.get(int(match_no))


@tool
def mod_allowed(mod: str) -> bool:
    """Is this client mod on the server's allow list?"""
    return any(name in mod.lower().replace(" ", "") for name in ("minimap", "betterchat", "softshadows"))


@tool
def rules_grep(text: str) -> str:
    """Look something up in the server rules."""
    found = [rule for words, rule in RULES.items() if any(word in text.lower() for word in words.split())]
    return " ".join(found) or "0 matches"


@tool(writes=True)
def mute(nick: str, minutes: int) -> bool:
    """Mute a player in chat. True on success.

    Args:
        nick: The player's nickname.
        minutes: How long the mute lasts.
    """
    return int(minutes) > 0 and any(one["nick"].lower() == nick.strip().lower() for one in PLAYERS)

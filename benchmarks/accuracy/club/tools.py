"""Sunday league admin."""

from typing import Literal

from pannier import tool

TEAMS = [
    {"team_id": 3, "name": "Harbour Rovers", "ground": "Mill Lane", "coach": "Aisha Bello", "points": 31},
    {"team_id": 8, "name": "Oakfield United", "ground": "Quarry Park", "coach": "Stefan Lund", "points": 24},
    {"team_id": 11, "name": "Red Kites", "ground": "The Common", "coach": "Joao Pires", "points": 19},
]
SQUADS = {
    3: [{"name": "Tariq Hale", "goals": 6}, {"name": "Owen Price", "goals": 13}, {"name": "Milo Ferro", "goals": 2}],
    8: [{"name": "Jonas Weck", "goals": 9}],
    11: [{"name": "Emeka Udo", "goals": 4}],
}
MATCHES = {
    "M204": {"home": "Red Kites", "away": "Harbour Rovers", "status": "postponed", "referee": "Clara Voss"},
    "M211": {"home": "Oakfield United", "away": "Red Kites", "status": "played", "referee": "Hugh Tan", "crowd": 146},
    "M219": {"home": "Harbour Rovers", "away": "Oakfield United", "status": "scheduled", "referee": "Nadia Roux"},
}


@tool
def team(name: str) -> dict | None:
    """team details: ground, coach, points"""
    return next((one for one in TEAMS if name.lower().removeprefix("the ") in one["name"].lower()), None)


@tool
def squad(team_id: int) -> list[dict]:
    """players of a team with goals scored"""
    return SQUADS.get(team_id, [])


@tool
def match(code: str) -> dict:
    """one fixture"""
    return MATCHES.get(code.upper(), {"error": "unknown fixture"})


@tool
def yellow_cards(player: str) -> int:
    """bookings this season, by full name"""
    return {"owen price": 0, "tariq hale": 7, "milo ferro": 1, "jonas weck": 5, "emeka udo": 3}[player.lower()]


@tool
def pitch_free(day: Literal["friday", "saturday", "sunday"]) -> bool:
    """is the training pitch available"""
    return day == "friday"


@tool
def rulebook(topic: str) -> list[str]:
    """search the league rules"""
    rules = {
        "sub swap chang replac": "Up to 7 substitutes may be used.",
        "fee cost regist pay": "Registration costs 85 pounds.",
    }
    return [rule for words, rule in rules.items() if any(word in topic.lower() for word in words.split())]


@tool(writes=True)
def postpone(code: str, reason: str = "") -> dict:
    """call off a fixture"""
    return {"code": code, "status": "postponed"}


@tool(writes=True)
def add_player(team_id: int, name: str) -> str:
    """register a player"""
    return "OK"

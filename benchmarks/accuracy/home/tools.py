"""Talks to the hub in the hallway."""

from typing import Literal

from pannier import tool

TEMPERATURES = {"kitchen": 21.5, "bedroom": 17.8, "office": 23.1, "garage": 8.4}
DEVICES = [
    {"device": "d-104", "label": "desk lamp", "room": "office", "on": True, "watts": 9},
    {"device": "d-117", "label": "space heater", "room": "office", "on": True, "watts": 1500},
    {"device": "d-121", "label": "printer", "room": "office", "on": False, "watts": 0},
    {"device": "d-208", "label": "dishwasher", "room": "kitchen", "on": True, "watts": 1150},
    {"device": "d-315", "label": "freezer", "room": "garage", "on": True, "watts": 120},
]
MONTHLY_KWH = {"d-104": 1.3, "d-117": 88.6, "d-121": 0.7, "d-208": 26.4, "d-315": 41.9}


@tool
def temperature(room: str) -> float:
    """Degrees C in a room (kitchen, bedroom, ...)."""
    return TEMPERATURES[room.lower().removeprefix("the ")]


@tool
def devices(room: str | None = None) -> list:
    """Smart plugs and their state, optionally for one room."""
    return [one for one in DEVICES if not room or one["room"] in room.lower()]


@tool
def energy_used(device: str) -> dict:
    """Consumption this month for a device id such as d-100."""
    if device not in MONTHLY_KWH:
        return {"error": f"unknown device id {device}"}
    return {"device": device, "kwh": MONTHLY_KWH[device]}


@tool
def is_locked(door: Literal["front", "back", "garage"]) -> bool:
    """Check a door."""
    return door != "back"


@tool
def next_bin_day(kind: Literal["paper", "glass", "general"] = "general") -> str:
    """When the rubbish is next collected."""
    return {"paper": "Thursday", "glass": "Monday", "general": "Wednesday"}[kind]


@tool(writes=True)
def switch(device: str, on: bool) -> dict:
    """Turn a device on or off by its id."""
    return {"ok": device in MONTHLY_KWH, "device": device, "on": on}


@tool(writes=True)
def set_thermostat(room: str, celsius: float) -> None:
    """Set the target temperature."""

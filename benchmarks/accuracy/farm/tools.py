"""A farm's tools, with fixed data so that every answer can be checked."""

import json
from typing import Literal

from pannier import tool

FIELDS = {
    "millbrook": "Millbrook is 18 hectares of wheat on clay soil. Its harvest goes to silo 3.",
    "longacre": "Longacre is 27 hectares of barley on sandy soil. Its harvest goes to silo 5.",
    "foxhollow": "Foxhollow is 9 hectares of clover on peat soil.",
    "thornby": "Thornby is 14 hectares of ryegrass on chalk soil.",
}
ANIMALS = {
    "UK-4417": {"species": "cow", "breed": "Hereford", "weight_kg": 615, "field": "Foxhollow"},
    "UK-2093": {"species": "sheep", "breed": "Suffolk", "weight_kg": 82, "field": "Thornby"},
    "UK-8850": {"species": "goat", "breed": "Saanen", "weight_kg": 64, "field": "Foxhollow"},
}
SILOS = {
    2: "full=36% moisture=12% temperature=19C",
    3: "full=71% moisture=15% temperature=16C",
    5: "full=48% moisture=13% temperature=22C",
}
PER_TONNE = {"wheat": 215, "barley": 170, "oats": 145}


@tool
def get_field(name: str) -> str:
    """Describes a field: its size, crop and soil, and the silo its harvest goes to.

    Args:
        name: The field's name.
    """
    return FIELDS.get(name.lower().removesuffix(" field"), "Field not found.")


@tool
def find_animal(ear_tag: str) -> str:
    """Looks up an animal's species, breed, weight and the field it is in.

    Args:
        ear_tag: The code on the animal's ear tag.
    """
    return json.dumps(ANIMALS.get(ear_tag.upper(), {"error": "animal not found"}))


@tool
def read_silo(silo_number: int) -> str:
    """Reads a silo's fill level, moisture and temperature sensors.

    Args:
        silo_number: The silo's number.
    """
    return SILOS.get(silo_number, "Silo not found.")


@tool
def get_grain_value(grain: Literal["wheat", "barley", "oats"], tonnes: float = 1) -> str:
    """Gives what grain sells for at today's market price, in pounds.

    Args:
        grain: The kind of grain.
        tonnes: How many tonnes to price.
    """
    return f"{PER_TONNE[grain] * tonnes:g}"


@tool
def get_forecast() -> str:
    """Gets tomorrow's weather forecast for the farm."""
    return "Thunderstorms in the afternoon, with a high of 24 C."

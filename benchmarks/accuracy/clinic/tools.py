"""A veterinary clinic's tools, with fixed data so that every answer can be checked."""

import json
from typing import Literal

from pannier import tool

PETS = {
    "biscuit": "Biscuit, beagle, 12 kg, patient id 204, owner Hannah Petrov",
    "mochi": "Mochi, Siamese cat, 4 kg, patient id 318, owner Daniel Achebe",
    "rufus": "Rufus, labrador, 31 kg, patient id 127, owner Ingrid Salazar",
}
VISITS = [
    (204, "past", "9 January, ear infection, lab sample LB-5520"),
    (204, "upcoming", "21 March, rabies booster"),
    (318, "past", "2 February, vomiting, lab sample LB-6031"),
    (127, "upcoming", "14 April, dental cleaning"),
]
SAMPLES = {
    "LB-5520": {"test": "ear swab", "finding": "yeast overgrowth"},
    "LB-6031": {"test": "stool", "finding": "roundworms"},
    "LB-7748": {"test": "skin scrape", "finding": "mites"},
}
MG_PER_KG = {"amoxicillin": 15, "carprofen": 4, "gabapentin": 10}


@tool
def find_pet(name: str) -> str:
    """Looks up a pet's breed, weight, patient id and owner.

    Args:
        name: The pet's name.
    """
    return PETS.get(name.lower(), "Pet not found.")


@tool
def list_visits(patient_id: int, when: Literal["all", "past", "upcoming"] = "all") -> str:
    """Lists a patient's visits to the clinic.

    Args:
        patient_id: Numeric patient id.
        when: Only list past or upcoming visits.
    """
    rows = [f"{note} ({state})" for patient, state, note in VISITS if patient == patient_id and when in ("all", state)]
    return "; ".join(rows) or "No visits."


@tool
def get_lab_result(sample_code: str) -> str:
    """Gets what the lab found in a sample.

    Args:
        sample_code: The code on the sample's label.
    """
    return json.dumps(SAMPLES.get(sample_code.upper(), {"error": "sample not found"}))


@tool
def calculate_dose(medicine: str, weight_kg: float) -> str:
    """Works out the clinic's standard dose of a medicine, in milligrams.

    Args:
        medicine: Name of the medicine.
        weight_kg: The animal's weight in kilograms.
    """
    rate = MG_PER_KG.get(medicine.lower())
    return f"{rate * weight_kg:g}" if rate else "Medicine not found."


@tool
def get_vet_on_call() -> str:
    """Tells which vet is on call for emergencies tonight and how to reach them."""
    return "vet=Dr. Nakamura phone=555-0142"

"""A university office's tools, with fixed data so that every answer can be checked."""

from typing import Literal

from pannier import tool

STUDENTS = {
    "s20417": "Mina Haddad, second year, takes course BIO-210",
    "s31188": "Tomas Reyes, first year, takes course CS-101",
    "s09952": "Ingrid Olsen, final year, takes course LAW-330",
}
COURSES = {
    "BIO-210": "Genetics, Tuesdays at 14:00 in room 12, department: biology",
    "CS-101": "Programming, Mondays at 09:00 in room 305, department: computing",
    "LAW-330": "Maritime Contracts, Fridays at 11:00 in room 48, department: law",
}
HEADS = {"biology": "Priya Nair", "computing": "Daniel Weiss", "law": "Amara Diallo", "history": "Lev Sokolov"}
ROOMS = {12: "Darwin building, 80 seats", 48: "Grotius building, 35 seats", 305: "Hopper building, 140 seats"}
MENUS = {"monday": "lentil soup", "tuesday": "mushroom risotto", "wednesday": "fish pie", "thursday": "falafel"}


@tool
def get_student(student_id: str) -> str:
    """Gets a student's name, year and course.

    Args:
        student_id: The student's id, like s12345.
    """
    return STUDENTS.get(student_id.lower(), "Student not found.")


@tool
def course_details(code: str) -> str:
    """Gives a course's title, timetable, room and department.

    Args:
        code: The course code.
    """
    return COURSES.get(code.upper(), "No such course.")


@tool
def department_head(department: str) -> str:
    """Tells who leads a department.

    Args:
        department: Name of the department.
    """
    return HEADS.get(department.lower().removesuffix(" department"), "Department not found.")


@tool
def room_info(number: int) -> str:
    """Tells which building a room is in and how many seats it has.

    Args:
        number: The room's number.
    """
    return ROOMS.get(number, "Room not found.")


@tool
def canteen_menu(day: Literal["today", "monday", "tuesday", "wednesday", "thursday"] = "today") -> str:
    """Shows what the canteen serves.

    Args:
        day: Which day's menu to show.
    """
    return MENUS.get(day, "pumpkin curry")

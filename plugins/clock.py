"""The date and time, here or anywhere."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from pannier import ToolError, tool


@tool(examples=["What time is it in Tokyo?"])
def get_current_time(timezone: str = "") -> str:
    """Tells the date and time, here or in an IANA zone."""
    if timezone.strip().lower() in ("", "local"):
        now, place = datetime.now().astimezone(), "local time"
    else:
        zone = _find_zone(timezone)
        now, place = datetime.now(ZoneInfo(zone)), f"in {zone}"
    return f"It is {now:%H:%M on %A, %Y-%m-%d}, {place} (UTC{now:%z})."


def _find_zone(name: str) -> str:
    """Takes a zone in any letter case, or its city alone."""
    wanted = name.strip().lower().replace(" ", "_")
    if wanted in _zones():
        return _zones()[wanted]
    # Etc/GMT+2 is two hours behind GMT, the opposite of what "GMT+2" means.
    found = [zone for key, zone in _zones().items() if key.endswith(f"/{wanted}") and not key.startswith("etc/")]
    if len({datetime.now(ZoneInfo(zone)).utcoffset() for zone in found}) != 1:
        raise ToolError(f"There is no time zone {name}. Use an IANA name, like America/New_York.")
    return found[0]


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in sorted(available_timezones())}

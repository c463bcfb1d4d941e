"""Reads numbers and dates as people spell them."""

import re
import unicodedata
from datetime import datetime

_SIGNS = "$€£¥₹₩₽₺₪฿₫"
_CURRENCY = rf"[A-Z]{{0,2}}[{_SIGNS}]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Fr\.|Rs\.?|kr\.?"
_UNIT = rf"[%‰{_SIGNS}]|°[CF]?|[^\W\d_]{{1,6}}[23²³.]?(?:/[^\W\d_]{{1,3}})?"
_DIGITS = {
    mark: rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{2,3}})*[{other} '’]\d{{3}})(?:[{mark}](?P<part>\d+))?"
    for mark, other in (".,", ",.")
}
_NUMBER = {
    mark: re.compile(
        rf"(?P<open>\()?[-−+]? ?(?P<before>{_CURRENCY})? ?[-−(]?{digits}(?<=\d)(?P<power>[eE][-+]?\d{{1,3}})?"
        rf"(?:[.,][-–]|(?P<minus>-))? ?(?P<after>{_UNIT})?\)?"
    )
    for mark, digits in _DIGITS.items()
}
_PLAIN = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
MISSING = re.compile(r"[-–—?.]*|#[\w/]+[!?]?|n\.?/?a\.?|nan|null|none|nil|tbd|unknown|k\.? ?a\.?", re.I)

# How each month's name starts in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = ["jan|jän|ene|gen", "feb|f[eé]v", "m[aä]r|mrz|maa|mrt", "a[pvb]r", "ma[yig]|mei", "jun|juin|giu"]
_MONTHS += ["jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]"]
_DATE = re.compile(
    r"(?:[^\W\d]{2,9}\.?, )?(\d{1,4}|[^\W\d]{3,10})[-/. 年]+(?:de )?(\d{1,2}|[^\W\d]{3,10})(?:st|nd|rd|th)?"
    r"[-/., 月]+(?:de )?(\d{4}|\d{1,2})日?(?:[ T,]+(\d{1,2}):(\d\d)(?::(\d\d))?(?:\.\d+)? ?([AP]M)?(?: ?UTC|Z)?)?",
    re.I,
)
_WIDE = re.compile("[\xa0\u2000-\u200a\u202f\u3000\uff01-\uff5e\uffe5]")


def plain(text: str) -> str:
    """Unifies accents, spaces and full-width letters. NFKC throughout would turn 10⁶ into 106."""
    return _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), unicodedata.normalize("NFC", text))


def read_number(text: str, decimal_mark: str) -> tuple[str, str] | None:
    """Returns a number as a program would write it, and its unit."""
    if decimal_mark == "." and _PLAIN.fullmatch(text):
        return text, ""
    if not (found := _NUMBER[decimal_mark].fullmatch(text)):
        return None
    # Accountants write a negative amount in brackets, or with the minus last.
    is_negative = found["minus"] or re.search("[-−(]", text[: found.start("whole")])
    whole, part = re.sub(r"\D", "", found["whole"]) or "0", f".{found['part']}" if found["part"] else ""
    unit = " ".join(filter(None, [found["before"], found["after"]]))
    return f"{'-' if is_negative else ''}{whole}{part}{found['power'] or ''}", unit


def read_date(text: str, order: str) -> datetime | None:
    """`order` is "day" or "month": which comes first where the text does not say. A time stays as on its own clock."""
    try:
        if text[4:5] == text[7:8] == "-":
            return datetime.fromisoformat(text).replace(tzinfo=None)
        if not (found := _DATE.fullmatch(re.sub(r"^(\d\d?)(st|nd|rd|th)\b", r"\1", text))):
            return None
        first, second, last, hour, minute, seconds, half = found.groups("")
        if first.isdigit() and len(first) == 4:
            year, month, day = first, second, last
        elif not first.isdigit() or (second.isdigit() and order == "month" and text[len(first)] != "."):
            month, day, year = first, second, last
        else:
            day, month, year = first, second, last
        if len(year) == 1 or (len(year) == 2 and "." in text and len(day + month) < 4):
            return None  # a version, such as 1.2.10
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        hours = int(hour or 0) % 12 + 12 * (half.upper() == "PM") if half else int(hour or 0)
        return datetime(int(year) + century, _month(month), int(day), hours, int(minute or 0), int(seconds or 0))
    except ValueError:
        return None


def _month(text: str) -> int:
    return int(next((at for at, starts in enumerate(_MONTHS, 1) if re.match(starts, text, re.I)), text))


def is_value(text: str) -> bool:
    """Says whether a cell holds a number, a date or the mark of a missing one, as opposed to words."""
    text = plain(text)
    readings = read_number(text, "."), read_number(text, ","), read_date(text, "day"), read_date(text, "month")
    return any(readings) or bool(MISSING.fullmatch(text))

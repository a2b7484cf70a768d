"""Moments as people type them, and as events are stamped."""

import re
from datetime import datetime, timedelta, timezone

from edge_ffcac.runtime.errors import FfcacError

_AGO = re.compile(r"(?P<count>\d{1,5}(\.\d+)?) ?(?P<unit>s|secs?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)( ago)?")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_DATE = r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)|(?P<word>today|yesterday)"
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(:(?P<second>\d\d(\.\d+)?))? ?(?P<zone>z|utc|[-+]\d\d:?\d\d)?"
_MOMENT = re.compile(f"({_DATE})?[t ]?({_CLOCK})?")


def stamp(moment: datetime) -> str:
    """In UTC. Stamps sort as their moments do."""
    return moment.astimezone(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_stamp(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def parse_moment(given: str | datetime, whole_day: bool = False) -> datetime:
    """With no zone, it is the device's own. A day alone is its start or, with `whole_day`, its end."""
    try:
        return (given if isinstance(given, datetime) else _parse(str(given), whole_day)).astimezone(timezone.utc)
    except (ValueError, OverflowError) as error:
        raise FfcacError(
            f"'{given}' is not a time. Expected one such as 2027-01-31, '2027-01-31 08:30', 08:30, yesterday, "
            "or 2h for two hours ago."
        ) from error


def _parse(given: str, whole_day: bool) -> datetime:
    text, now = " ".join(given.lower().split()), datetime.now()
    if ago := _AGO.fullmatch(text):
        return now.astimezone() - timedelta(**{_UNITS[ago["unit"][0]]: float(ago["count"])})
    if not (text.strip("t") and (found := _MOMENT.fullmatch(text))):
        raise ValueError(text)
    if found["year"]:
        day = datetime(int(found["year"]), int(found["month"]), int(found["day"]))
    else:
        day = datetime(now.year, now.month, now.day) - timedelta(_DAYS_BACK.get(found["word"], 0))
    if not found["hour"]:
        return day + timedelta(days=whole_day)
    moment = day.replace(hour=int(found["hour"]), minute=int(found["minute"]))
    if zone := found["zone"]:
        moment = moment.replace(tzinfo=datetime.strptime("Z" if zone.isalpha() else zone, "%z").tzinfo)
    moment += timedelta(seconds=float(found["second"] or 0))
    is_yet_to_come = not (found["year"] or found["word"] or whole_day) and moment.astimezone() > now.astimezone()
    return moment - timedelta(days=is_yet_to_come)  # in the morning, "since 22:00" means last night

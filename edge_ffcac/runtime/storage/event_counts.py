"""When each class is heard."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from edge_ffcac.runtime.times import from_stamp

HOURS_A_DAY = 24


@dataclass(frozen=True)
class EventCounts:
    total: int
    by_hour: dict[str, list[int]]  # for each label, from midnight on
    by_day: dict[str, dict[str, int]]  # for each label and each date that has any, such as 2027-01-31


def count_events(beginnings: Iterable[tuple[str, str]], zone: tzinfo | None) -> EventCounts:
    """From each event's label and the stamp of when it began. With no `zone`, hours are the device's own."""
    by_hour: dict[str, list[int]] = {}
    by_day: dict[str, dict[str, int]] = {}
    for label, began in beginnings:
        moment = from_stamp(began).astimezone(zone)
        by_hour.setdefault(label, [0] * HOURS_A_DAY)[moment.hour] += 1
        days, day = by_day.setdefault(label, {}), moment.date().isoformat()
        days[day] = days.get(day, 0) + 1
    return EventCounts(sum(map(sum, by_hour.values())), by_hour, by_day)

"""A uniform sample of a stream of any length, in bounded space."""

from collections.abc import Callable
from typing import Generic, SupportsInt, TypeVar

Item = TypeVar("Item")


class Reservoir(Generic[Item]):
    """`random_below(n)` gives a whole number from 0 to n - 1."""

    def __init__(self, size: int, random_below: Callable[[int], SupportsInt]) -> None:
        self.items: list[Item] = []
        self._size, self._random_below = size, random_below
        self._seen = 0

    def offer(self, item: Item) -> None:
        self._seen += 1
        if len(self.items) < self._size:
            self.items.append(item)
        elif (slot := int(self._random_below(self._seen))) < self._size:
            self.items[slot] = item

    def take(self) -> list[Item]:
        """The sample so far. The next one begins afresh."""
        items, self.items, self._seen = self.items, [], 0
        return items

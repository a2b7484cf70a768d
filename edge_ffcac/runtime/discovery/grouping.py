"""Grouping unit vectors by average linkage, in time and memory that grow only in proportion to their number."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_ffcac.runtime.types import Float32

POOL_SIZE = 800  # clusters; an hour of a busy home has fewer sounds than this
POOL_SLACK = 400  # are added before the pool is brought back to its size
SIZE_DISCOUNT = 1.8  # members: a pair counts for little, or every cluster would fall into its closest pairs
TIGHTNESS = 3  # a power of the likeness, so that each word outweighs the cluster of all speech


@dataclass(frozen=True)
class Cluster:
    members: list[int]  # numbered as they were added
    total: Float32  # the sum of their vectors

    @property
    def mean(self) -> Float32:
        return self.total / np.float32(len(self.members))

    @property
    def likeness(self) -> float:
        """The mean over its pairs."""
        count = len(self.members)
        return float(self.total @ self.total - count) / (count * (count - 1)) if count > 1 else 1.0

    def __add__(self, other: "Cluster") -> "Cluster":
        return Cluster(self.members + other.members, self.total + other.total)


class Merge(NamedTuple):
    likeness: float  # the mean over the pairs with one member in each
    kept: int  # the place of one cluster, and afterwards of both
    gone: int


class Pool:
    """The mean likeness of two clusters is the product of their means, so the members' own vectors need not be kept."""

    def __init__(self) -> None:
        self._clusters: list[Cluster] = []
        self._count = 0

    def add(self, vector: Float32) -> None:
        self._clusters.append(Cluster([self._count], vector))
        self._count += 1
        if len(self._clusters) >= POOL_SIZE + POOL_SLACK:
            self._clusters = self._merged(_merges(self._clusters)[:POOL_SLACK])

    def alike(self, least: float) -> list[Cluster]:
        """Every vector is in one. Clusters are merged for as long as they are that alike."""
        return self._merged([merge for merge in _merges(self._clusters) if merge.likeness >= least])

    def distinct(self, least: float) -> list[Cluster]:
        """The clusters that stand apart best. No one threshold would do for words and for barks."""
        clusters = dict(enumerate(self._clusters))
        best: dict[int, list[tuple[float, Cluster]]] = {place: [] for place in clusters}  # among each one's parts

        def settle(place: int, outside: float) -> list[tuple[float, Cluster]]:
            cluster, parts = clusters.pop(place), best.pop(place)
            merit = _merit(cluster, outside)
            return [(merit, cluster)] if merit > sum(merit for merit, _ in parts) else parts

        for likeness, kept, gone in _merges(self._clusters):
            if likeness < least:
                break
            whole = clusters[kept] + clusters[gone]
            best[kept], clusters[kept] = settle(kept, likeness) + settle(gone, likeness), whole
        return [cluster for place in list(clusters) for _, cluster in settle(place, least)]

    def _merged(self, merges: list[Merge]) -> list[Cluster]:
        clusters = dict(enumerate(self._clusters))
        for _, kept, gone in merges:
            clusters[kept] += clusters.pop(gone)
        return list(clusters.values())


def _merit(cluster: Cluster, outside: float) -> float:
    """How much more its members are like each other than like the nearest outside it, summed over the members."""
    return max(0, len(cluster.members) - SIZE_DISCOUNT) * (cluster.likeness - outside) * cluster.likeness**TIGHTNESS


def _merges(clusters: list[Cluster]) -> list[Merge]:
    """All of them, the most alike first. It follows a chain of nearest neighbours until two are each other's."""
    if len(clusters) < 2:
        return []
    means = np.array([cluster.mean for cluster in clusters])
    likeness = means @ means.T
    likeness = (likeness + likeness.T) / 2  # exactly symmetric, or the chain could go round for ever
    np.fill_diagonal(likeness, -np.inf)
    sizes = [len(cluster.members) for cluster in clusters]
    formed = [np.inf] * len(clusters)  # so that rounding never puts a merge before one that it builds on
    merges: list[Merge] = []
    chain = [0]  # the first place is always kept
    while len(merges) < len(clusters) - 1:
        last, nearest = chain[-1], int(likeness[chain[-1]].argmax())
        if len(chain) == 1 or likeness[last, nearest] > likeness[last, chain[-2]]:
            chain.append(nearest)
            continue
        kept, gone = sorted(chain[-2:])
        chain = chain[:-2] or [0]
        formed[kept] = min(float(likeness[kept, gone]), formed[kept], formed[gone])
        merges.append(Merge(formed[kept], kept, gone))
        share = sizes[gone] / (sizes[kept] + sizes[gone])
        likeness[kept] = likeness[:, kept] = (1 - share) * likeness[kept] + share * likeness[gone]
        likeness[gone] = likeness[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
    return sorted(merges, key=lambda merge: -merge.likeness)

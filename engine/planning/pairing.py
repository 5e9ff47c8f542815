"""Pairs the views of an orbit, evenly over the kinds of edit and over their signs and sizes."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np

from engine.geometry.orbit import OrbitMove, OrbitPose

MAX_SHUFFLE_COUNT = 40

Indices = tuple[int, int]
Moves = dict[Indices, OrbitMove]


def compute_max_pair_count(view_count: int, max_uses: int) -> int:
    return view_count * max_uses // 2


def pair_poses(poses: list[OrbitPose], max_uses: int, rng: np.random.Generator) -> list[Indices]:
    """Returns source and target indices. Each unordered pair of views occurs at most once.

    The kinds of edit are interleaved, so every prefix of the list is balanced.
    """
    moves: dict[str, Moves] = defaultdict(dict)
    for source, target in itertools.permutations(range(len(poses)), 2):
        move = OrbitMove.create_from_poses(poses[source], poses[target])
        if move.kind:
            moves[move.kind][source, target] = move
    limit = compute_max_pair_count(len(poses), max_uses)
    best: list[Indices] = []
    for _ in range(MAX_SHUFFLE_COUNT if moves else 0):
        uses: Counter[int] = Counter()
        # The rarest kind is selected first, while all the views that it needs are available.
        by_kind = [
            _select_pairs(kind_moves, math.ceil(limit / len(moves)), uses, max_uses, rng)
            for kind_moves in sorted(moves.values(), key=lambda kind_moves: len(kind_moves) + rng.random())
        ]
        by_kind = [by_kind[index] for index in rng.permutation(len(by_kind))]
        rounds = itertools.islice(itertools.zip_longest(*by_kind), min(map(len, by_kind)) + 1)
        best = max(best, [pair for round_pairs in rounds for pair in round_pairs if pair], key=len)
        if len(best) == limit:
            break
    return best


def _select_pairs(
    moves: Moves, max_count: int, uses: Counter[int], max_uses: int, rng: np.random.Generator
) -> list[Indices]:
    """Greedily selects pairs of one kind: the least used views, then the rarest sign and size."""
    selected: list[Indices] = []
    key_counts: Counter[tuple[str, float]] = Counter()
    balance_keys = {pair: _list_balance_keys(move) for pair, move in moves.items()}
    remaining = list(moves)
    rng.shuffle(remaining)

    def compute_usage(pair: Indices) -> tuple[int, int]:
        return uses[pair[0]] + uses[pair[1]], sum(
            key_counts[balance_key] for balance_key in balance_keys[pair]
        )

    while len(selected) < max_count and (
        remaining := [pair for pair in remaining if max(map(uses.__getitem__, pair)) < max_uses]
    ):
        pair = min(remaining, key=compute_usage)
        remaining.remove(pair)
        remaining.remove(pair[::-1])
        selected.append(pair)
        uses.update(pair)
        key_counts.update(balance_keys[pair])
    return selected


def _list_balance_keys(move: OrbitMove) -> list[tuple[str, float]]:
    """Returns the keys whose counts are balanced within a kind."""
    signs = [(axis, float(np.sign(change))) for axis, change in vars(move).items()]
    return [*signs, ("turn", move.yaw), ("size", abs(move.yaw))]


def build_ring_pairs(count: int, closed: bool = True) -> list[Indices]:
    """Pairs each view with the next, so it is a source once and a target once. No pair is reversed."""
    return [(index, (index + 1) % count) for index in range(count if closed and count > 2 else count - 1)]

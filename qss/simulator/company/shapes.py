"""The shapes of simulated meshes. Tables are numbered in the order in which they are built."""

from random import Random
from typing import Literal, NamedTuple

ShapeName = Literal["linear", "tree", "diamond", "cyclic", "hybrid"]

SHARES: dict[ShapeName, int] = {"linear": 30, "tree": 40, "diamond": 15, "cyclic": 10, "hybrid": 5}


class Shape(NamedTuple):
    parents: list[list[int]]
    feedback: dict[int, int]
    """A table that also reads last night's version of one of its descendants."""


def make_shape(name: ShapeName, size: int, chance: Random) -> Shape:
    parents = [[], *(_parents(name, number, chance) for number in range(1, size))]
    feedback = {}
    for _ in range({"cyclic": max(size // 6, 1), "hybrid": 1}.get(name, 0)):
        reader = later = chance.randrange(1, size)
        for _ in range(chance.randint(1, 3)):
            reader = next(iter(parents[reader]), reader)
        if reader != later:
            feedback[reader] = later
    return Shape(parents, feedback)


def _parents(name: ShapeName, number: int, chance: Random) -> list[int]:
    match name:
        case "linear":
            return [number - 1]
        case "diamond":  # each third table joins the two before it, which both read the one before those
            return [number - 2, number - 1] if number % 3 == 0 else [number - number % 3]
        case "hybrid":
            return chance.sample(range(number), min(number, chance.choice([0, 1, 1, 2, 2, 3])))
    return [chance.randint((number - 1) // 3, (number - 1) * 2 // 3)]

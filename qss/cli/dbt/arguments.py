"""The arguments of `dbt build`: the few that bear on us, and where ours go among them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

_SELECTING = ("--select", "-s", "--models", "--model", "-m", "--exclude", "--selector")
_STEERING_A_SELECTION = ("--state", "--defer-state", "--indirect-selection")
_OF_THE_PROJECT = (
    *("--project-dir", "--profiles-dir", "--profile"),
    *("--target", "-t", "--target-path", "--log-path", "--vars"),
)
"""The options that another dbt command needs to see the same project."""


class _Option(NamedTuple):
    name: str
    values: list[str]
    words: list[str]
    """As they were given."""


class Arguments:
    def __init__(self, given: Sequence[str]) -> None:
        self.given, self._options = list(given), list[_Option]()
        for word in given:
            if word.startswith("-") or not self._options:
                name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
                self._options.append(_Option(name, [value] * bool(value), [word]))
            else:
                self._options[-1].values.append(word)
                self._options[-1].words.append(word)

    def value(self, name: str) -> str | None:
        return next((one.values[0] for one in reversed(self._options) if one.name == name and one.values), None)

    def selection(self) -> list[str]:
        return self._of(_SELECTING)

    def without_selection(self) -> list[str]:
        return self._of({one.name for one in self._options} - {*_SELECTING})

    def for_listing(self) -> list[str]:
        return self._of((*_OF_THE_PROJECT, *_SELECTING, *_STEERING_A_SELECTION))

    def for_compiling(self) -> list[str]:
        return self._of(_OF_THE_PROJECT)

    def excluding(self, selectors: Sequence[str]) -> list[str]:
        """They join the last --exclude, if there is one, since an old dbt heeds no other."""
        if not selectors:
            return self.given
        last = next((one for one in reversed(self._options) if one.name == "--exclude"), None)
        others = [word for one in self._options if one is not last for word in one.words]
        return [*others, "--exclude", *(last.values if last else ()), *selectors]

    def _of(self, names: Collection[str]) -> list[str]:
        return [word for one in self._options if one.name in names for word in one.words]

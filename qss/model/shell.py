"""Commands that are printed for somebody to run."""

import shlex

from qss.model.words import MENTION

_LONGEST = 1_000


def command(*words: object) -> str | None:
    """The words, quoted for a shell. None if they would not reach it as they are, from a terminal or an alert."""
    line = shlex.join(map(str, words))
    return line if line.isprintable() and len(line) <= _LONGEST and not MENTION.search(line) else None


def about(verb: str, dataset: str, *options: str) -> str | None:
    """A command of QSS on one dataset, whose name may look like an option."""
    words = (*options, "--", dataset) if dataset.startswith("-") else (dataset, *options)
    return command("qss", *verb.split(), *words)

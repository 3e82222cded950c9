"""Normalises and matches dataset names, to tell when two spellings mean one dataset."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from qss.model.columns import Maps, merged
from qss.model.paths import is_path, plain_path
from qss.policy.rules import Policy

_QUOTES = re.compile(r"""["'`\[\]]""")
_EVERY_PARTITION = re.compile(r"(?:/[^/=]++=\*)++/?\*?$")
_NAMESPACE = re.compile(r"^(?:[^/]*://)?[^/]*/+")


@lru_cache(maxsize=65_536)
def folded(name: str) -> str:
    """The name in lower case and without quotes."""
    return _QUOTES.sub("", name).casefold()


def plainest(name: str) -> str:
    """The folded name, with a storage path reduced to its canonical spelling."""
    return plain_path(folded(name))


@lru_cache(maxsize=65_536)
def bare(name: str) -> str:
    """The folded name without its namespace and `@cluster`."""
    whole = folded(name)
    local = _NAMESPACE.sub("", whole) if "/" in whole else whole
    return local.rpartition("@")[0] or local or whole


def stem(name: str) -> str:
    """The last dotted part of a name. Names that differ in this never match."""
    return bare(name).rpartition(".")[2]


def endings(name: str) -> list[str]:
    """The bare name, and what is left of it as its dotted parts are cut off from the start."""
    parts = bare(name).split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def maps_of_inputs(by_table: Maps, inputs: Iterable[str]) -> Maps:
    """The column map of each input that a query names. The query may leave out the leading parts of a name."""
    fitting = {
        name: [by_table[ending] for ending in endings(name) if ending in by_table] for name in inputs if by_table
    }
    return {name: some[0] if len(some) == 1 else merged(some) for name, some in fitting.items() if some}


def input_finder(inputs: Mapping[str, Iterable[str]]) -> Callable[[str], str | None]:
    """Finds the one input that a query's name for a table can mean. `inputs` has the names that each is known by."""
    fitting = defaultdict(set)
    for dataset, names in inputs.items():
        for ending in (ending for name in names for ending in endings(name)):
            fitting[ending].add(dataset)
    return {ending: some.pop() for ending, some in fitting.items() if len(some) == 1}.get


def is_literal(pattern: str) -> bool:
    return "*" not in pattern and "?" not in pattern


@lru_cache(maxsize=65_536)
def glob(pattern: str) -> re.Pattern[str]:
    """Compile a policy pattern for matching folded text. Only `*` and `?` are wildcards."""
    return re.compile(fnmatch.translate(folded(pattern)))


@lru_cache(maxsize=65_536)
def dataset_glob(pattern: str) -> re.Pattern[str]:
    """Compile a dataset pattern. It matches a path in any spelling, and `sales/dt=*` matches the folder `sales`."""
    folder = _EVERY_PARTITION.sub("", pattern)
    # A pattern of only some partitions must not reach the others.
    spellings = dict.fromkeys([pattern, folder, folder if "=" in folder else plainest(folder)])
    return re.compile("|".join(glob(one).pattern for one in spellings))


class Respelling:
    """The policy's aliases and rewrite rules. Every name passes through them before it is matched."""

    def __init__(self, policy: Policy) -> None:
        sections = [policy.defaults, *policy.domains.values()]
        self.ids = {dataset for section in sections for dataset in section.aliases}
        self._aliases = {
            folded(alias): dataset
            for section in sections
            for dataset, aliases in section.aliases.items()
            for alias in aliases
        }
        self._rewrites = [
            (re.compile("(.*)".join(map(re.escape, rule.match.split("*"))), re.IGNORECASE | re.DOTALL), rule.to)
            for rule in policy.defaults.rewrite
        ]

    def __call__(self, name: str) -> str:
        if self._aliases and folded(name) in self._aliases:
            return self._aliases[folded(name)]
        for pattern, template in self._rewrites:
            if match := pattern.fullmatch(name):
                rewritten = template.replace("*", match[1])
                return self._aliases.get(folded(rewritten), rewritten)
        return name

    def stems(self, names: Iterable[str]) -> set[str]:
        """The stems of every spelling of these names. Names that have none in common do not bear on each other."""
        spellings = {*names}
        if self._aliases or self._rewrites:
            spellings.update([self(name) for name in spellings])
        paths = [name for name in spellings if is_path(name) or _QUOTES.search(name)]
        while paths := [plain for name in paths for plain in {plain_path(name), plainest(name)} - spellings]:
            spellings.update(paths)
        return set(map(stem, spellings))


class Matcher:
    """Finds what a name fits: exactly, else without case and quoting, else by trailing dotted parts."""

    def __init__(self, spellings: Iterable[tuple[str, int]], local_names: Iterable[tuple[str, int]]) -> None:
        self.exact = dict(spellings)
        self._local_names = list(local_names)

    def loose_fits(self, name: str) -> Iterator[set[int]]:
        """What it fits in each way but the exact one, the closest first. Some of the sets may be empty."""
        yield self._by_plainest.get(plainest(name), set())
        by_whole, by_ending = self._by_parts
        whole, *shorter = endings(name)
        # The name may leave out leading parts that the id has, or, failing that, have parts that the id leaves out.
        yield by_ending.get(whole, set())
        yield {fit for ending in shorter for fit in by_whole.get(ending, ())}

    @cached_property
    def _by_plainest(self) -> dict[str, set[int]]:
        index = defaultdict(set)
        for spelling, target in self.exact.items():
            index[plainest(spelling)].add(target)
        return index

    @cached_property
    def _by_parts(self) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
        by_whole, by_ending = defaultdict(set), defaultdict(set)
        for spelling, target in (*self.exact.items(), *self._local_names):
            by_whole[bare(spelling)].add(target)
            for ending in endings(spelling):
                by_ending[ending].add(target)
        return by_whole, by_ending

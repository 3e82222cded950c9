"""Fuzz readers with atheris, one after another: `python -m tests.fuzz dbt csv --store`. Exits 1 on a finding."""

import argparse
import logging
import multiprocessing
import os
import random
import resource
import sys
import time
import traceback
from hashlib import sha256
from pathlib import Path

import atheris

FORMATS = ("dbt", "openlineage", "sql", "odcs", "policy", "csv", "results", "atlas")
MEMORY = 2 * 2**30
LONGEST_INPUT = 16_384
SLOW = 3
"""Seconds of processor time. Counting coverage makes the code several times slower."""


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="+", choices=FORMATS)
    parser.add_argument("--store", action="store_true", help="go on through a store, a scoring run and the gate")
    parser.add_argument("--seconds", type=int, default=60, help="of processor time, for each format")
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"), help="for the corpus and the findings")
    parser.add_argument("--replay", type=Path, help="try only this input")
    return parser.parse_args()


class Fuzzer:
    """Keeps the shortest input for each kind of fault and goes on, so that a shallow one hides no others."""

    def __init__(self, kind, target, findings, seconds):
        self._kind, self._target, self._findings = kind, target, findings
        self._ends_at, self._executions, self._found = time.process_time() + seconds, 0, {}

    def try_input(self, content):
        began = time.process_time()
        try:
            self._target(self._kind, content)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            self._keep(f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}", content)
        self._executions += 1
        if time.process_time() - began > SLOW:
            self._keep(f"slow {sha256(content).hexdigest()[:8]}", content)
        if time.process_time() > self._ends_at:
            print(f"{self._kind}: {self._executions:,} executions, {len(self._found)} findings", flush=True)
            os._exit(bool(self._found))  # libFuzzer would take an ordinary exit for a crash

    def _keep(self, fault, content):
        file = self._findings / f"{self._kind} {fault}".replace(" ", "-")
        if fault not in self._found:
            print(f"found: {file}", flush=True)
        self._found[fault] = min(content, self._found.get(fault, content), key=len)
        file.write_bytes(self._found[fault])


def fuzz(kind, options):
    from tests.fuzz import mutations, seeds, targets

    def mutate(content, longest, seed):
        chance = random.Random(seed)
        change = mutations.changed_query if kind == "sql" else mutations.changed_document
        changed = kind != "csv" and chance.random() < 0.85 and change(content, chance)
        return changed if changed and len(changed) <= longest else atheris.Mutate(content, longest)

    corpus = options.folder / f"{kind}{'-stored' * options.store}"
    corpus.mkdir(parents=True, exist_ok=True)
    target = targets.Stored(options.folder / "store.db") if options.store else targets.read
    if options.replay:
        target(kind, options.replay.read_bytes())
        return
    for number, content in enumerate(seeds.seeds(kind)):
        target(kind, content)  # imports what it needs, which would count as slow
        (corpus / f"seed-{number}").write_bytes(content)
    flags = [f"-max_len={LONGEST_INPUT}", "-timeout=60", f"-artifact_prefix={options.folder}/", "-verbosity=0"]
    fuzzer = Fuzzer(kind, target, options.folder, options.seconds)
    atheris.Setup([sys.argv[0], str(corpus), *flags], fuzzer.try_input, custom_mutator=mutate)
    atheris.Fuzz()


def ends_well(kind, options):
    """Each format has a process of its own, since libFuzzer never returns."""
    process = multiprocessing.get_context("fork").Process(target=fuzz, args=[kind, options])
    process.start()
    process.join()
    return process.exitcode == 0


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    logging.disable(logging.WARNING)
    given = arguments()
    with atheris.instrument_imports(include=["qss", "ge_actions", *["sqlglot"] * ("sql" in given.formats)]):
        import tests.fuzz.targets  # noqa: F401  instrumented once, for all the processes

        with_findings = [kind for kind in given.formats if not ends_well(kind, given)]
    sys.exit(bool(with_findings))

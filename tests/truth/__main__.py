"""`make truth`: record the stories, judge the gate on them, and exit 1 if it misses a target."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.truth import dbt_stories, spark_stories
from tests.truth.generator import generate
from tests.truth.judge import judge
from tests.truth.library import is_recorded, record_missing
from tests.truth.report import figures, missed_targets, step_by_step
from tests.truth.story import Story
from tests.world import Stores

NAMED = {story.name: story for story in dbt_stories.STORIES + spark_stories.STORIES}
POLICIES = {
    "none": None,
    "exposed-only": "defaults: {hold_unexposed: false}",
    "all-gating": "defaults: {checks: [{gating: true}]}",
}


def chosen(word: str) -> list[Story]:
    if word == "named":
        return list(NAMED.values())
    if word in NAMED:
        return [NAMED[word]]
    first, _, last = word.removeprefix("seed-").partition("-")
    return [generate(seed) for seed in range(int(first), int(last or first) + 1)]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.truth", description=__doc__)
    parser.add_argument("stories", nargs="*", type=chosen, help="a name, `named`, a seed, or seeds: 1-200 by default")
    parser.add_argument("--tool", choices=("dbt", "spark"), help="only this tool's stories")
    parser.add_argument("--policy", choices=POLICIES, action="append", help="repeatable; `none` by default")
    parser.add_argument("--recorded", action="store_true", help="run no tool, and judge what has been recorded")
    parser.add_argument("--steps", action="store_true", help="show each story step by step, as is done for one")
    return parser.parse_args()


def main() -> int:
    asked = arguments()
    stories = [story for some in asked.stories or [chosen("1-200")] for story in some]
    stories = [story for story in stories if asked.tool in (None, story.tool)]
    if not asked.recorded:
        record_missing(stories)
    if not (stories := list(filter(is_recorded, stories))):
        sys.exit("None of these stories has been recorded.")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        stores = Stores(None, Path(folder))
        for policy in asked.policy or ["none"]:
            judgement = judge(stories, stores, POLICIES[policy])
            print(f"Policy: {policy}. Stories: {len(stories)}. Steps: {sum(len(one.steps) for one in stories)}.\n")
            for story in stories if asked.steps or len(stories) == 1 else ():
                print(*step_by_step(story, judgement), "", sep="\n")
            missed = [f"MISSED: {target}" for target in missed_targets(judgement)]
            print(*judgement.disagreements, "", *figures(judgement), "", *missed or ["Targets met."], "", sep="\n")
            failed |= bool(missed)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

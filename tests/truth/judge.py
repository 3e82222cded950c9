"""Sets the gate's answers beside the truth, and says where the two disagree."""

from collections.abc import Iterable
from dataclasses import dataclass

from tests.truth.library import folder_of
from tests.truth.recording import load
from tests.truth.replay import Answer, replay
from tests.truth.story import Step, Story
from tests.truth.truth import MUST_ALLOW, MUST_HOLD, State, states
from tests.world import Stores


@dataclass(frozen=True)
class Observation:
    """One dataset after one step."""

    story: Story
    number: int
    table: str
    state: State
    answer: Answer

    @property
    def step(self) -> Step:
        return self.story.steps[self.number - 1]

    @property
    def must_hold(self) -> bool:
        return self.state in MUST_HOLD or self.table in self.step.holds.split()

    @property
    def must_allow(self) -> bool:
        return self.state in MUST_ALLOW or self.table in self.step.allows.split()

    @property
    def is_wrong(self) -> bool:
        return self.must_allow if self.answer.held else self.must_hold

    def __str__(self) -> str:
        place = f"{self.story.name}, step {self.number} ({self.step})"
        verdict = f"{self.table} ({self.story[self.table].kind}) is {'held' if self.answer.held else 'allowed'}"
        return "\n    ".join([f"{place}: {verdict}; {self.state.value}", *self.answer.reasons])


@dataclass(frozen=True)
class Judgement:
    observations: list[Observation]
    refusals: list[str]
    """Real files that `qss ingest` would not take."""

    @property
    def disagreements(self) -> list[str]:
        return self.refusals + [str(one) for one in self.observations if one.is_wrong]


def judge(stories: Iterable[Story], stores: Stores, policy: str | None = None) -> Judgement:
    """Of stories that have been recorded."""
    judgement = Judgement([], [])
    for story in stories:
        recording = load(folder_of(story))
        for number, reply in enumerate(replay(recording, stores, policy), start=1):
            truth = states(story, recording.moments[:number])
            for name, answer in reply.answers.items():
                judgement.observations.append(Observation(story, number, name, truth[name], answer))
            if reply.refusal:
                judgement.refusals.append(f"{story.name}, step {number}: {reply.refusal}")
    return judgement

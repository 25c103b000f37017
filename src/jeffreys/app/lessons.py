"""The tutorial's urn and poll, as studies to play with, and the data of the examples."""

from pathlib import Path
from typing import NamedTuple

from jeffreys.text import Message, join, tr

# A wheel holds the examples. In a checkout, they are at its top.
_HERE = Path(__file__).parent
EXAMPLES = _HERE / "examples" if (_HERE / "examples").is_dir() else _HERE.parents[2] / "examples"


class Lesson(NamedTuple):
    """`command` is typed as on the command line."""

    title: Message
    story: Message
    tasks: Message
    command: str

    @property
    def notes(self) -> Message:
        return join([self.story, self.tasks], " ")


LESSONS = {
    "urn": Lesson(
        tr("The urn"),
        tr(
            "You draw six balls, putting each back, and one is red. What share of the urn is red?",
        ),
        tr(
            "Move the prior's sliders, and watch the posterior. Then choose another loss function: "
            "the best estimate depends on what an error costs. With 10 red balls in 60, both "
            "matter less.",
        ),
        'estimate binomial --successes 1 --trials 6 --prior "beta(1, 1)" --loss squared',
    ),
    "poll": Lesson(
        tr("The poll"),
        tr(
            "Of 100 people, 57 say yes. Do about 60 % of the town agree, or somewhere around half?",
        ),
        tr(
            "The Bayes factor says how much better one claim predicted the 57 than the other. "
            "Make a "
            "claim vaguer or sharper with its sliders, or ask 1000 people, of whom 570 say yes.",
        ),
        'factor binomial --successes 57 --trials 100 --h1 "beta(60, 40)" --h0 "beta(10, 10)"',
    ),
}

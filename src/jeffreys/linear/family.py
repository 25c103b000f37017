"""What an ANOVA and a regression tell a comparison in the same way."""

from collections.abc import Sequence

from jeffreys.data.formula import term_name
from jeffreys.evidence.model_family import ModelFamily
from jeffreys.linear.coefficients import INTERCEPT_NAME
from jeffreys.linear.frame import ModelFrame
from jeffreys.linear.lattice import TermLattice
from jeffreys.linear.options import checked_flag
from jeffreys.linear.post_hoc import post_hoc
from jeffreys.linear.post_hoc_result import PostHoc
from jeffreys.posteriors.base import Posterior
from jeffreys.text import Message, join, tr
from jeffreys.text.code import Code


class LinearFamily(ModelFamily):
    """Models that are named by their terms. `code` is the call that compared them.

    `random` names the random factors, the subject first.
    """

    random: Sequence[str] = ()

    def __init__(self, frame: ModelFrame, lattice: TermLattice, code: Code) -> None:
        self.frame, self.lattice, self.code = frame, lattice, code
        self.terms = lattice.free_names
        self.kept = tuple(map(term_name, lattice.kept))

    def name(self, mask: int) -> str:
        return self.lattice.name(mask)

    def label(self, mask: int) -> Message | str:
        return self.name(mask) if mask else tr("null model")

    def mask(self, model: str) -> int:
        return self.lattice.mask(model)

    def term(self, term: str) -> int | None:
        found = self.lattice.one_term(term)
        return None if found in self.lattice.kept else self.lattice.free.index(found)

    def higher(self, term: int) -> int:
        return self.lattice.higher[term]

    def post_hoc(self, term: str, *, adjust: bool = True) -> PostHoc:
        adjust = checked_flag("adjust", adjust)
        code = self.code.then("post_hoc", term, adjust=None if adjust else False)
        names = self.lattice.one_term(term)
        return post_hoc(self.frame, self.lattice, names, self.random, adjust=adjust, code=code)

    def effects_in_one_unit(self, posterior: Posterior) -> Sequence[str]:
        """Slopes each have a unit of their own, but the effects of levels share the outcome's."""
        has_covariates = self.frame.numbers.keys() - {self.frame.outcome}
        return () if has_covariates else [n for n in posterior.names if n != INTERCEPT_NAME]

    def kept_sentences(self) -> list[Message]:
        """For the methods paragraph: a sentence on the kept terms, where there are any."""
        if not self.kept:
            return []
        return [tr("Every model, the null model too, held {terms}.", terms=join(self.kept))]

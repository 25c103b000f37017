"""What bridge sampling returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jeffreys import literature
from jeffreys.phrases import Digits, Phrase
from jeffreys.results import Background, Result, Table

_METHOD = Phrase("bridge sampling", "Bridge Sampling")


@dataclass(frozen=True, repr=False)
class Evidence(Result):
    """The log marginal likelihood of a model, and its Monte Carlo standard error.

    `diagnostics` holds the number of `draws`, the `effective_draws` among them, the largest
    `r_hat`, and the `overlap` of posterior and proposal, from 0 to 1.
    """

    log_evidence: float
    log_evidence_error: float
    diagnostics: Mapping[str, float]
    method: str = "bridge"

    def title(self) -> Phrase:
        return Phrase("Evidence", "Evidenz")

    def _shown(self) -> tuple[Digits, Digits]:
        decades = math.log10(1 + abs(self.log_evidence) / self.log_evidence_error)
        return Digits(self.log_evidence, math.ceil(decades) + 1), Digits(self.log_evidence_error, 2)

    def reading(self) -> Phrase:
        value, error = self._shown()
        return Phrase(
            "The log marginal likelihood is {value} (standard error {error}; {method}).",
            "Die logarithmierte marginale Likelihood beträgt {value} "
            "(Standardfehler {error}; {method}).",
            value=value,
            error=error,
            method=_METHOD,
        )

    def tables(self) -> Sequence[Table]:
        header = [
            Phrase("log evidence", "Log-Evidenz"),
            Phrase("standard error", "Standardfehler"),
            Phrase("draws", "Ziehungen"),
            Phrase("effective draws", "effektive Ziehungen"),
            Phrase("R-hat"),
            Phrase("overlap", "Überlappung"),
        ]
        return [Table(self.title(), header, [[*self._shown(), *self.diagnostics.values()]])]

    def members(self) -> dict[str, Any]:
        names = ("log_evidence", "log_evidence_error", "method")
        return {name: getattr(self, name) for name in names} | dict(self.diagnostics)

    def background(self) -> Background:
        methods = Phrase(
            "The marginal likelihood was estimated by bridge sampling between {draws} posterior "
            "draws and a normal proposal (Meng & Wong, 1996). Its standard error allows for "
            "autocorrelation.",
            "Die marginale Likelihood wurde durch Bridge Sampling zwischen {draws} Ziehungen aus "
            "der Posterior-Verteilung und einer normalen Vorschlagsverteilung geschätzt (Meng & "
            "Wong, 1996). Ihr Standardfehler berücksichtigt die Autokorrelation.",
            draws=self.diagnostics["draws"],
        )
        return Background(methods=methods, references=[literature.MENG_WONG_1996])

"""Importing this does all that would make a worker's first job slow."""

import gc

import numpy as np

import jeffreys.app.jobs  # noqa: F401
from jeffreys.content.charts import PRIOR, Curves, Line, Plot
from jeffreys.present.documents.html import as_block
from jeffreys.spec import registry
from jeffreys.text import LANGUAGES

registry.all_specs()
for _language in LANGUAGES:
    as_block(PRIOR, _language)
as_block(Plot(PRIOR, Curves([Line(np.arange(2.0), np.arange(2.0), PRIOR)], PRIOR)), "en")
# A collection would write to every object, and so end the sharing of memory between forks.
gc.freeze()

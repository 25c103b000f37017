"""HTML: an outline as a page that stands alone, or a summary as a fragment for a notebook."""

from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from jeffreys.content.charts import Plot
from jeffreys.content.outline import Block, Outline, Summary
from jeffreys.present.cells import spans, text, typeset_table
from jeffreys.present.scale import Scale
from jeffreys.text import Language, tr
from jeffreys.text.typesetting import Spans, as_unicode, reference

_TAGS = {"plain": "{}", "italic": "<i>{}</i>", "sub": "<sub>{}</sub>", "sup": "<sup>{}</sup>"}


def as_page(outline: Outline, language: Language = "en") -> str:
    page = _templates(language).get_template("report.html")
    return page.render(outline=outline, language=language, kicker=tr("Bayesian analysis"))


def as_fragment(summary: Summary) -> str:
    """The title, the tables, the notices and the sentence."""
    fragment = _templates("en").get_template("fragment.html")
    return fragment.render(
        title=summary.title, tables=summary.tables, paragraphs=[*summary.notices, summary.answer]
    )


def as_block(block: Block, language: Language) -> str:
    """One block of a report, for a page that has the report's style sheet."""
    return _templates(language).get_template("block.html").render(block=block)


def as_inline(value: object, language: Language) -> Markup:
    """A message within a line."""
    return _markup(spans(value, language))


def _svg(plot: Plot, language: Language) -> Markup:
    # Only what has a plot waits for matplotlib.
    from jeffreys.present.plots.figures import inline_svg

    return Markup(inline_svg(plot, language))


@cache
def _templates(language: Language) -> Environment:
    environment = Environment(
        loader=PackageLoader("jeffreys.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["Scale"] = Scale
    environment.filters["say"] = partial(as_inline, language=language)
    environment.filters["svg"] = partial(_svg, language=language)
    environment.filters["plain"] = partial(text, language=language)
    environment.filters["cells"] = partial(typeset_table, language=language)
    environment.filters["spans"] = partial(spans, language=language)
    environment.filters["markup"] = _markup
    environment.filters["unstyled"] = as_unicode
    environment.filters["reference"] = reference
    return environment


def _markup(typeset: Spans) -> Markup:
    return Markup().join(Markup(_TAGS[style]).format(words) for words, style in typeset)

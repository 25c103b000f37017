"""A document in LaTeX, for pdflatex or LuaLaTeX, with packages that every distribution has."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from jeffreys.content.outline import Listing
from jeffreys.present.documents.elements import (
    LONGEST_WORD,
    CitedWork,
    Element,
    Figure,
    Heading,
    NumberedTable,
)
from jeffreys.text import Language
from jeffreys.text.typesetting import Spans

_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{iftex,array,booktabs,longtable,graphicx}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
  % A character that pdflatex lacks is shown as its Unicode number.
  \newcommand{\fallback}[2]{\ifcsname u8:\detokenize{#1}\endcsname\else
    \DeclareUnicodeCharacter{#2}{\allowbreak{[U+#2]}}\fi}
\else
  \usepackage{fontspec}
  \newcommand{\fallback}[2]{}
\fi
\setcounter{secnumdepth}{0}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\tabcolsep}{4pt}
\setlength{\emergencystretch}{4em}
\newcolumntype{L}[1]{>{\raggedright\arraybackslash\hspace{0pt}}p{\dimexpr#1\linewidth-2\tabcolsep}}
\newcolumntype{R}[1]{>{\raggedleft\arraybackslash}p{\dimexpr#1\linewidth-2\tabcolsep}}"""
_LANGUAGES = {"en": "", "de": r"\IfFileExists{ngerman.ldf}{\usepackage[ngerman]{babel}}{}"}
_HEADINGS = ("section", "subsection", "subsubsection")
_STYLES = {"italic": "textit", "sub": "textsubscript", "sup": "textsuperscript"}
# A longer table may run over several pages.
_ROWS_KEPT_TOGETHER = 25

_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATH = (
    _GREEK
    | {letter.upper(): "\\" + _GREEK[letter][1:].title() for letter in "γδθλξπσφψω"}
    | {raised: f"^{{{digit}}}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {lowered: f"_{{{digit}}}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"−": "-", "×": r"\times", "±": r"\pm", "≠": r"\neq", "≤": r"\leq", "≥": r"\geq"}
    | {"∞": r"\infty", "≈": r"\approx", "∈": r"\in", "∉": r"\notin", "∝": r"\propto"}
    | {"√": r"\surd", "~": r"\sim", "⁻": "^{-}", "→": r"\rightarrow", "←": r"\leftarrow"}
)
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the end of a row, these would be read as its arguments.
    | {character: f"{{{character}}}" for character in "[*"}
    | {character: f"${{{command}}}$" for character, command in _MATH.items()}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\textquotedbl{}"}
    | {"`": r"\textasciigrave{}", "'": r"\textquotesingle{}", "\xa0": "~"}
)
_LIGATURE = re.compile(r"([-,])(?=\1)")
# A long name or checksum. TeX itself hyphenates a word of letters alone.
_LONG_WORD = re.compile(rf"(?<!\S)(?=\S*[\d:_/]\S*\w|\S{{40}})(\S{{{LONGEST_WORD + 1},}})")


def latex(elements: Sequence[Element], files: Mapping[int, str], language: Language) -> str:
    """`files` holds the path of each figure, by its number."""
    body = "\n\n".join(_element(element, files) for element in elements)
    others = sorted(character for character in set(body) if not character.isascii())
    fallbacks = (rf"\fallback{{{character}}}{{{ord(character):04X}}}" for character in others)
    preamble = "\n".join(filter(None, [_PREAMBLE, _LANGUAGES[language], *fallbacks]))
    return f"{preamble}\n\n\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def latex_fragment(element: Element) -> str:
    """A paragraph or a table for the user's own document, which needs `booktabs` for a table."""
    if not isinstance(element, NumberedTable):
        return _element(element, {})
    cells = element.cells
    columns = "".join("r" if numeric else "l" for numeric in cells.numeric)
    lines = [
        r"\begin{table}",
        rf"\caption{{{_inline(cells.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *([_row(cells.header), r"\midrule"] if cells.header else []),
        *map(_row, cells.rows),
        r"\bottomrule",
        r"\end{tabular}",
        *([rf"\par\smallskip{{\small {_inline(element.note)}}}"] if element.note else []),
        r"\end{table}",
    ]
    return "\n".join(lines)


def _element(element: Element, files: Mapping[int, str]) -> str:
    match element:
        case Heading(0, text):
            return rf"{{\raggedright\LARGE\bfseries {_inline(text)}\par}}\medskip"
        case Heading(level, text):
            return rf"\{_HEADINGS[level - 1]}*{{{_inline(text)}}}"
        case Figure(number, label, caption):
            size = r"width=0.8\linewidth,height=0.7\textheight,keepaspectratio"
            picture = rf"\centerline{{\includegraphics[{size}]{{{files[number]}}}}}"
            return _on_one_page(f"{_caption(label, caption)}\n{picture}")
        case NumberedTable():
            return _table(element)
        case Listing(lines):
            typed = (_escaped(line).replace(r"${\sim}$", r"\textasciitilde{}") for line in lines)
            code = "\\\\\n".join(rf"\mbox{{}}{line}" for line in typed)
            return f"\\begin{{flushleft}}\\small\\ttfamily\n{code}\n\\end{{flushleft}}"
        case CitedWork(text):
            return rf"\hangindent=0.5in {_inline(text)}"
    return _inline(element.text)


def _table(table: NumberedTable) -> str:
    cells, long = table.cells, len(table.cells.rows) > _ROWS_KEPT_TOGETHER
    columns = "".join(
        f"{'R' if numeric else 'L'}{{{int(1000 * share) / 1000}}}"
        for numeric, share in zip(cells.numeric, table.shares, strict=True)
    )
    environment = "longtable" if long else "tabular"
    lines = [
        _caption(table.label, cells.title),
        rf"{{\fontsize{{{table.points}}}{{{table.points + 3}}}\selectfont",
        rf"\begin{{{environment}}}{{{columns}}}",
        r"\toprule",
        *([_row(cells.header), r"\midrule"] if cells.header else []),
        *([r"\endhead"] if long else []),
        *map(_row, cells.rows),
        r"\bottomrule",
        rf"\end{{{environment}}}\par}}",
        *([rf"\smallskip{{\small {_inline(table.note)}\par}}"] if table.note else []),
    ]
    return "\n".join(lines) if long else _on_one_page("\n".join(lines))


def _row(cells: Sequence[Spans]) -> str:
    return " & ".join(map(_inline, cells)) + r" \\"


def _caption(label: str, title: Spans) -> str:
    return rf"\textbf{{{label}}}\\*\textit{{{_inline(title)}}}\par\nopagebreak\smallskip"


def _on_one_page(source: str) -> str:
    return f"\\medskip\\begin{{minipage}}{{\\linewidth}}\n{source}\n\\end{{minipage}}\\medskip"


def _inline(spans: Spans) -> str:
    return "".join(
        _escaped(text) if style == "plain" else rf"\{_STYLES[style]}{{{_escaped(text)}}}"
        for text, style in spans
    )


def _escaped(text: str) -> str:
    """Text that prints as it is. A word too long for its column may break anywhere."""
    # pdflatex has ä, but not the a with a combining mark that macOS writes in file names.
    parts = _LONG_WORD.split(unicodedata.normalize("NFC", text))
    escaped = (
        r"\allowbreak{}".join(unit.translate(_ESCAPES) for unit in (part if odd % 2 else [part]))
        for odd, part in enumerate(parts)
    )
    return _LIGATURE.sub(r"\1{}", "".join(escaped))

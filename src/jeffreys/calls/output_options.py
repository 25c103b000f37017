"""The options of every command that say where its result goes."""

from jeffreys.spec.options import Kind, Option
from jeffreys.text import LANGUAGES, tr

LANGUAGE = Option("lang", Kind.CHOICE, tr("English, or German."), default="en", choices=LANGUAGES)
JSON = Option("json", Kind.FLAG, tr("Print the result as JSON."), default=False)
REPORT = Option(
    "report", Kind.FILE, tr("Write a report: .html, .docx (Word), .tex (LaTeX) or .md (Markdown).")
)
OUTPUT = (
    JSON,
    LANGUAGE,
    REPORT,
    Option("plot", Kind.FILE, tr("Save a plot: PNG, SVG or PDF.")),
    Option("plot_kind", Kind.TEXT, tr("Which plot, such as data, posterior or robustness.")),
    Option("out", Kind.FILE, tr("Write the result as a table: CSV, TSV, XLSX or Parquet.")),
    Option("save", Kind.FILE, tr("Add the analysis to this study, such as study.toml.")),
    Option("title", Kind.TEXT, tr("Its title in the study.")),
    Option("notes", Kind.TEXT, tr("Your notes on it in the study.")),
)

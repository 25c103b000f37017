"""Where a command's result goes: to the terminal, and to a report, a plot or a table."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from jeffreys.atomic import require_no_input, require_writable
from jeffreys.calls.call import Call
from jeffreys.calls.output_options import LANGUAGE
from jeffreys.calls.running import run
from jeffreys.errors import InputError, require_choice
from jeffreys.present.formats import require_format, require_report_format
from jeffreys.results import Result
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.table_file import STANDARD_INPUT
from jeffreys.text import Language, argument, tr


@dataclass(frozen=True)
class Output:
    """The drawing and writing libraries load only where they are asked for."""

    arguments: Arguments
    language: Language

    def check(self, call: Call) -> None:
        """Before the analysis, so that no long run is lost and no input is overwritten."""
        LANGUAGE.require_choice(self.arguments.get("lang", self.language))
        plot, report, out = map(self.arguments.text, ("plot", "report", "out"))
        if plot is None:
            self.arguments.refuse(["plot_kind"], tr("without {other}", other=argument("plot")))
        else:
            require_format(plot)
        if "save" not in self.arguments:
            self.arguments.refuse(["title", "notes"], tr("without {other}", other=argument("save")))
        if out is not None:
            from jeffreys.data.writing import require_table_path

            require_table_path(out)
        if report is not None:
            # This also saves the data from "--report data.csv", typed for "data.csv --report".
            require_report_format(report)
        for name, path in self.arguments.among("plot", "report", "out", "save").items():
            target = require_writable(str(path))
            if any(_is_same(target, source) for source in call.files()):
                raise InputError(
                    tr(
                        "{option} would overwrite the input {path!r}. Name another file.",
                        option=argument(name),
                        path=path,
                    )
                )

    def run(self, call: Call) -> None:
        """Nothing is printed until every file is written."""
        if (path := self.arguments.text("save")) is None:
            print(self._deliver(run(call)))
            return
        from jeffreys.study.study import Study

        heading = {name: self.arguments.text(name) for name in ("title", "notes")}
        study = Study(path)
        for target in self.arguments.names("plot", "report", "out"):
            require_no_input(target, study.files())
        # As the study will repeat it: with the filters and the column settings of its file.
        shown = self._deliver(study.run_one(study.add(call, **heading)))
        study.save()
        print(shown)

    def _deliver(self, result: Result) -> str:
        """Write the files, and return what is to be printed."""
        language = self.language
        if "json" in self.arguments:
            shown = json.dumps(as_json(result, language), indent=2, allow_nan=False)
        else:
            shown = result.summary(language)
        if plot := self.arguments.text("plot"):
            if (kind := self.arguments.text("plot_kind")) and (kinds := result.all_plots()):
                require_choice("plot_kind", kind, kinds)
            result.save_plot(plot, language, kind=kind)
        if report := self.arguments.text("report"):
            result.report(report, language)
        if out := self.arguments.text("out"):
            from jeffreys.data.writing import write

            write(result.to_frame(), out, result.further_records)
        return shown


def as_json(result: Result, language: Language) -> dict[str, object]:
    sentence = {} if language == "en" else {"description": result.describe(language)}
    return result.to_dict() | sentence


def _is_same(target: Path, source: str) -> bool:
    try:
        read = sys.stdin.fileno() if source == STANDARD_INPUT else os.path.expanduser(source)
        return os.path.samestat(target.stat(), os.stat(read))
    except OSError:
        return False

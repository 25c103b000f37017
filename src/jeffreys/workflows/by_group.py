"""One standard test for each gene, metric or experiment of a table."""

import reprlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np

from jeffreys.data.frames import DataFrameLike, notices_of, select_columns
from jeffreys.errors import InputError
from jeffreys.numerics.checks import as_scalar, fraction
from jeffreys.pipeline.analysis import Provenance
from jeffreys.pipeline.roles import Levels, assign
from jeffreys.pipeline.rows import read_rows
from jeffreys.pipeline.running import code_of
from jeffreys.pipeline.standard_test import DATA, Test, spec_of
from jeffreys.spec.options import names_of
from jeffreys.spec.registry import REGISTERED
from jeffreys.text import argument, join, option, tr
from jeffreys.workflows.aggregation import aggregate, collect, find_keys, select
from jeffreys.workflows.answers import answer_runs, answer_tallies
from jeffreys.workflows.discoveries import discoveries
from jeffreys.workflows.groups import Groups

_GROUPS_CHECKED_FOR_ORDER = 16


def by_group(
    test: Test, data: DataFrameLike, *, by: str | Sequence[str], **columns_and_options: object
) -> DataFrameLike:
    """Run a standard test within each group of rows.

    Parameters
    ----------
    test
        The test's function, such as `jf.ttest`. With `jf.best_arm`, the rows are its arms.
    data
        A dict of columns, or a frame of pandas, Polars (lazy too), Arrow, DuckDB or Dask. The
        frame's own engine sums the rows, so it may be larger than memory.
    by
        The column, or the columns, that tell the groups apart.
    **columns_and_options
        As for `jf.on_frame`; `jf.meta_analysis` takes `effects` and `standard_errors`. Also
        `null_share`, the share of groups in which H0 is true: by default it is estimated.

    Returns
    -------
    An eager frame: Polars for Polars, Arrow for Arrow and DuckDB, else pandas. Each group has a
    row with its `by` columns, `log_bf10` and the other members of a Bayes factor, the
    `posterior_probability` of H1 given `null_share`, the `false_discovery_rate` of the list down
    to this group, and the `reason` where there is no answer.
    """
    groups = test if _takes_by(test) else partial(each_group, test)
    return cast(Callable[..., Groups], groups)(data, by=by, **columns_and_options).frame()


def _takes_by(test: Test) -> bool:
    """Whether this is an analysis that splits the rows by itself."""
    return any(
        one.function is test and "by" in names_of(one.columns) for one in REGISTERED.values()
    )


def each_group(
    test: Test,
    data: DataFrameLike,
    *,
    by: str | Sequence[str],
    levels: Levels = None,
    success: object = None,
    null_share: float | None = None,
    **columns_and_options: object,
) -> Groups:
    """What `by_group` finds, as a result that can also speak, plot and report."""
    roles = assign(spec_of(test).analysis, columns_and_options, levels, success)
    names = by_columns(by, roles.columns)
    roles.require_named_categories()
    keywords = roles.keywords() | {"by": names if len(names) > 1 else names[0]}
    if null_share is not None:
        null_share = keywords["null_share"] = as_scalar(
            "null_share", fraction("null_share", null_share)
        )
    rows_each = 1 if roles.subject is None else 2

    if roles.analysis.needs_rows:
        table = collect(select(data, [*names, *roles.columns]))
        if not len(table):
            raise InputError(tr("The data have no rows."))
        keys = find_keys(select_columns(table, names))
        complete = read_rows(roles, table.to_native(), keys.codes)
        found, notices = complete.levels, complete.notices
        group = keys.codes[complete.positions]
        kept = np.flatnonzero(~keys.incomplete[group])
        kept = kept[np.argsort(group[kept], kind="stable")]
        rows = np.bincount(keys.codes).astype(float)
        used = np.bincount(group[kept], minlength=len(rows))
        roles = complete.roles
        roles.require_order(found, complete.statistics)
        columns = [column[kept] for column in complete.columns()]
        answers = answer_runs(roles.analysis, columns, np.cumsum(used) - used, used)
    else:
        keys, tally, rows, found, notices = aggregate(roles, data, names)
        roles = roles.with_levels(found)
        used = tally.count.reshape(len(rows), -1).sum(axis=1)
        largest = np.argsort(-used)[:_GROUPS_CHECKED_FOR_ORDER]
        some = tally.map(lambda values: values[largest], tally.labels)
        roles.require_order(found, partial(roles.tally_statistics, some))
        answers = answer_tallies(roles.analysis, tally)

    no_group = tr(
        "These rows are in no group: {columns} is missing.",
        columns=join(map(repr, names), tr(" or ")),
    )
    answers["reason"] = np.where(keys.incomplete, np.array(no_group, object), answers["reason"])
    used = used * rows_each
    return Groups(
        roles.analysis,
        roles.names(found),
        keys.table,
        answers,
        discoveries(answers["log_bf10"].astype(float), null_share),
        used.astype(int),
        (rows - used).astype(int),
        code_of(roles.analysis, Provenance(by_group, (test, DATA), keywords)),
    ).with_notices(*notices_of(data), *notices)


def by_columns(by: object, used: Sequence[str]) -> list[str]:
    """The names that `by` gives. None may be among the columns `used` by the analysis."""
    given = list(by) if isinstance(by, list | tuple) else [by]
    if not given or not all(isinstance(name, str | int) for name in given):
        raise InputError(
            tr(
                "{name} must name a column or list some, but is {by}.",
                name=argument("by"),
                by=reprlib.repr(by),
            )
        )
    names = list(dict.fromkeys(map(str, given)))
    if shared := [name for name in names if name in used]:
        raise InputError(
            tr(
                "Column {shared!r} cannot both feed the test and be in {by}.",
                by=option("by"),
                shared=shared[0],
            )
        )
    return names

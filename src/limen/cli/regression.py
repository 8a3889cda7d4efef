"""The options and outputs that ``limen counts`` and ``limen amounts`` share."""

import csv
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from limen.cli import common, figures
from limen.errors import InputError
from limen.files import PLOT_FILE, TABLE_FILE, PathLike

if TYPE_CHECKING:
    from limen.amounts import AmountFit
    from limen.counts import CountFit


def add_model(parser: ArgumentParser, formula: str, families: str, bins: str) -> None:
    """Add the table and the model, with examples for their help."""
    parser.add_argument("table", metavar="TABLE", help="a CSV, spreadsheet or other data file")
    parser.add_argument("formula", metavar="FORMULA", help=f"such as '{formula}'")
    parser.add_argument("--family", metavar="NAME", help=f"required: {families}")
    parser.add_argument("--bins", metavar="CODES", help=f"what codes mean: {bins}")
    parser.add_argument("--freq", metavar="COLUMN", help="how many people each row stands for")


def add_options(parser: ArgumentParser) -> None:
    """Add the outputs and the method."""
    common.add_effects(parser, "ratios")
    parser.add_argument(
        "--check",
        type=common.output_name(TABLE_FILE),
        metavar="FILE",
        help="write observed and expected bins as CSV",
    )
    parser.add_argument(
        "--plot",
        type=common.output_name(PLOT_FILE),
        metavar="FILE",
        help="draw them, as .png, .svg or .pdf",
    )
    parser.add_argument("--by", metavar="COLUMN", help="check each of its groups in its own bins")
    common.add_method(parser)
    common.add_survey(parser)
    common.add_fit_options(parser)


def arguments_from(
    args: Namespace, other_formula: str | None = None, other_output: PathLike | None = None
) -> dict[str, Any]:
    """Check the outputs, read the table, and return those options as the API takes them."""
    from limen.tables import column, grouping_columns, split_formula, split_terms

    if args.group_effects and not split_terms(split_formula(args.formula)[1]).groups:
        raise InputError("--group-effects needs a formula with a term such as (1 | site).")
    outputs = [args.output, args.check, args.plot, args.effects, args.group_effects, other_output]
    common.check_outputs(outputs, args.table)
    survey = common.survey_from(args)
    named = filter(None, [args.by, args.strata, args.clusters])
    groups = [*grouping_columns(args.formula, other_formula), *named]
    table = common.read_input(args.table, args, groups=groups)
    if args.by:
        column(table, args.by)
    return {
        **{name: getattr(args, name) for name in ("formula", "family", "freq", "method", "seed")},
        "table": table,
        "bins": _codes(args.bins) if args.bins else None,
        "survey": survey,
        "missing": common.missing_from(args),
        "sampler": common.sampler_from(args),
    }


def _codes(text: str) -> dict[str, str]:
    """``1=0,2=1-4,3=>=5`` as the API takes it."""
    codes = {}
    for item in next(csv.reader([text], skipinitialspace=True)):
        code, equals, label = item.partition("=")
        if not equals or code in codes:
            raise InputError(f"--bins lists each code once, as in 1=0,2=1-4, but has {item!r}.")
        codes[code] = label
    return codes


def report(fit: "CountFit | AmountFit", args: Namespace) -> None:
    """Write the summary and the outputs, with the description and check on standard error."""
    print(fit.describe(), file=sys.stderr)
    common.emit_fit(fit, args.output, args.level)
    if args.effects:
        common.emit(fit.effects(level=args.level), args.effects)
    if args.group_effects:
        common.emit(fit.group_effects(args.level), args.group_effects)
    check = fit.check(by=args.by)
    print(f"Observed against expected bins: {check.verdict}", file=sys.stderr)
    if args.check:
        common.emit(check.table, args.check)
    if args.plot:
        from limen.plots import bin_frequencies, new_axes

        ax = new_axes()
        bin_frequencies(fit, by=args.by, ax=ax)
        figures.save_picture(ax.figure, args.plot)

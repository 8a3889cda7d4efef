"""Options, inputs and outputs that several commands share.

Each ``add_*`` function declares options, and the function after it reads them.
"""

import csv
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from limen.errors import InputError
from limen.files import FIT_FILE, TABLE_FILE, FileType, PathLike, as_path, check_writable

if TYPE_CHECKING:
    import pandas as pd

    from limen.age import TraitFit
    from limen.inference import Fit, Sampler, Survey

_SAMPLER_OPTIONS = {
    "chains": (int, "how many chains (default: 4)"),
    "draws": (int, "draws from each chain (default: 1000, and more if needed)"),
    "warmup": (int, "adaptation iterations of each chain (default: as needed)"),
    "target_accept": (float, "acceptance rate to tune to (default: as high as needed)"),
    "max_depth": (int, "greatest tree depth"),
    "cores": (int, "chains to run at once (default: one for each core)"),
    "retries": (int, "further runs allowed when the diagnostics fail (default: 2)"),
}
_SURVEY_OPTIONS = {
    "weights": "each person's sampling weight",
    "strata": "each person's stratum",
    "clusters": "each person's primary sampling unit",
    "domain": "who is to be analysed: true or false, 1 or 0",
}


def add_table_options(parser: ArgumentParser) -> None:
    """Add --sheet, --encoding and --decimal."""
    parser.add_argument("--sheet", metavar="NAME", help="which sheet of a workbook to read")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file, such as cp1250")
    parser.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, if 1,234 is in doubt",
    )


def read_input(path: PathLike, args: Namespace, **options: Any) -> "pd.DataFrame":
    """Read a table as those options say."""
    from limen.tables import read_table

    return read_table(
        path, sheet=args.sheet, encoding=args.encoding, decimal=args.decimal, **options
    )


def add_missing(parser: ArgumentParser) -> None:
    """Add --missing."""
    parser.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="CODES",
        help="codes that mean 'not recorded': 99,-1 for every column, or TO=9 for one; repeatable",
    )


def missing_from(args: Namespace) -> list[str] | dict[str, list[str]]:
    """Return --missing as the API takes it."""
    by_column: dict[str, list[str]] = {}
    for text in args.missing:
        match = re.fullmatch(r"([^=<>]+)=(.*)", text)
        column, codes = match.groups() if match else ("", text)
        cells = next(csv.reader([codes], skipinitialspace=True))
        by_column.setdefault(column.strip(), []).extend(cell.strip() for cell in cells)
    everywhere = by_column.pop("", [])
    if everywhere and by_column:
        raise InputError("Give --missing either for every column (99) or by column (TO=99).")
    return by_column or everywhere


def add_models(parser: ArgumentParser, other: str = "") -> None:
    """Add MODEL, which may list several, and --dependence."""
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"a saved trait model or the name of a ready one; several with commas between{other}",
    )
    parser.add_argument(
        "--dependence",
        type=float,
        metavar="R",
        help="the correlation between two models' errors on one person (default: 0.6)",
    )


def model_names(args: Namespace) -> list[str]:
    """The files or names in MODEL. A file whose own name has a comma is one model."""
    return [args.model] if Path(args.model).is_file() else names_from([args.model]) or []


def models_from(args: Namespace) -> list["TraitFit"]:
    """Open the models in MODEL."""
    from limen.age import check_age_model
    from limen.loading import load

    return [check_age_model(load(name)) for name in model_names(args)]


def add_traits(parser: ArgumentParser, purpose: str) -> None:
    """Add --traits."""
    parser.add_argument("--traits", action="append", default=[], metavar="A,B", help=purpose)


def names_from(texts: list[str]) -> list[str] | None:
    """The names in a repeatable option such as --traits, or None if it was not given."""
    return [name.strip() for text in texts for name in text.split(",")] or None


def add_effects(parser: ArgumentParser, ratios: str) -> None:
    """Add --effects and --group-effects, with the model's name for its ``ratios``."""
    helps = {
        "--effects": f"write {ratios} and average marginal effects as CSV",
        "--group-effects": "write each level's effect as CSV, for a formula with (1 | group)",
    }
    for option, text in helps.items():
        parser.add_argument(option, type=output_name(TABLE_FILE), metavar="FILE", help=text)


def add_method(parser: ArgumentParser) -> None:
    """Add --method."""
    parser.add_argument(
        "--method",
        choices=["nuts", "ml"],
        default="nuts",
        help="the posterior by NUTS, or maximum likelihood (default: the posterior)",
    )


def add_survey(parser: ArgumentParser) -> None:
    """Add the fields of `Survey`, after `add_method`, whose default then depends on them."""
    group = parser.add_argument_group("survey design, which implies --method ml")
    for name, purpose in _SURVEY_OPTIONS.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=purpose)
    parser.set_defaults(method=None)


def survey_from(args: Namespace) -> "Survey | None":
    """Return the survey's options as the API takes them: None if none was given."""
    from limen.inference import Survey

    given = {name: value for name in _SURVEY_OPTIONS if (value := getattr(args, name)) is not None}
    if given and "weights" not in given:
        raise InputError(f"--{next(iter(given))} needs --weights, the column of sampling weights.")
    return Survey(**given) if given else None


def add_seed(parser: ArgumentParser) -> None:
    """Add --seed."""
    parser.add_argument("--seed", type=int, metavar="N", help="makes the result repeatable")


def add_sampler(parser: ArgumentParser) -> None:
    """Add the fields of `Sampler`."""
    group = parser.add_argument_group("sampler options")
    for name, (kind, purpose) in _SAMPLER_OPTIONS.items():
        metavar = "N" if kind is int else "P"
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=purpose)


def sampler_from(args: Namespace) -> "Sampler | None":
    """Return the sampler options as the API takes them: None if none was given."""
    from limen.inference import Sampler

    given = {name: value for name in _SAMPLER_OPTIONS if (value := getattr(args, name)) is not None}
    return Sampler(**given) if given else None


def add_level(parser: ArgumentParser) -> None:
    """Add --level, which is checked as it is parsed."""

    def probability(text: str) -> float:
        from limen.checks import check_fraction

        try:
            return check_fraction("it", float(text), 0.95)
        except InputError as error:
            raise ArgumentTypeError(str(error).rstrip(".")) from error

    parser.add_argument(
        "--level", type=probability, default=0.95, metavar="P", help="of intervals (default: 0.95)"
    )


def output_name(*types: FileType) -> Callable[[str], str]:
    """Return the ``type=`` of an option that names an output, which checks it as it is parsed."""

    def checked(name: str) -> str:
        try:
            check_writable(name, *types)
        except InputError as error:
            raise ArgumentTypeError(str(error)) from error
        return name

    return checked


def add_output(parser: ArgumentParser, purpose: str = "write the table to this CSV file") -> None:
    """Add -o, for `emit`."""
    parser.add_argument(
        "-o", "--output", type=output_name(TABLE_FILE), metavar="FILE", help=purpose
    )


def add_fit_options(parser: ArgumentParser) -> None:
    """Add what every fitting command takes, with an -o for `emit_fit`."""
    add_missing(parser)
    add_table_options(parser)
    add_seed(parser)
    add_level(parser)
    purpose = "save the fit (.nc), or write its summary (.csv)"
    fit_or_summary = output_name(FIT_FILE, TABLE_FILE)
    parser.add_argument("-o", "--output", type=fit_or_summary, metavar="FILE", help=purpose)
    add_sampler(parser)


def check_outputs(outputs: Sequence[PathLike | None], table: PathLike) -> None:
    """`check_output` for each of several, none of which may be the table or another."""
    for place, output in enumerate(outputs):
        check_output(output, table, *outputs[place + 1 :])


def check_output(output: PathLike | None, *others: PathLike | None) -> None:
    """Before any work, refuse an output that cannot be written or is one of the `others`.

    Those are the command's inputs and its other outputs.
    """
    if output is None:
        return
    target = check_writable(output)
    for other in (as_path(other) for other in others if other is not None):
        both_exist = target.exists() and other.exists()
        if target.samefile(other) if both_exist else target == other.resolve():
            raise InputError(
                f"{output} is also given as another file of this command, and would be "
                "overwritten. Choose another name for the output."
            )


def emit(table: "pd.DataFrame | pd.Series", output: PathLike | None, index: bool = True) -> None:
    """Write a result: CSV to `output` or down a pipe, or a rounded table on a terminal."""
    from limen.tables import write_csv

    if output is not None:
        check_writable(output, TABLE_FILE)
    frame = table.to_frame(table.name or "value") if table.ndim == 1 else table
    if output is None and sys.stdout.isatty():
        print(frame.to_string(index=index, na_rep="", float_format=_rounded))
    else:
        write_csv(frame, sys.stdout if output is None else output, index=index)


def emit_fit(
    fit: "Fit", output: PathLike | None, level: float, table: "pd.DataFrame | None" = None
) -> None:
    """Save a fit to `output` and show its summary, or a `table`. An output named .csv gets that."""
    is_table = output is not None and Path(output).suffix.lower() in TABLE_FILE.endings
    if output is not None and not is_table:
        fit.save(output)
    emit(fit.summary(level=level) if table is None else table, output if is_table else None)


def _rounded(number: float) -> str:
    return f"{number:.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:#.4g}"

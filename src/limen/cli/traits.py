"""Fit the multivariate probit to staged traits and measurements.

TABLE has a row for each person, or with --freq holds counts. With --transitions or --summaries it
is a published table of ages by stage, and needs no FORMULA. With --age and no FORMULA, limen
chooses each trait's formula, and says what it chose.
"""

import re
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

import limen
from limen.cli import common, published_tables
from limen.errors import InputError
from limen.files import TABLE_FILE


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("table", metavar="TABLE", help="a CSV, spreadsheet or other data file")
    parser.add_argument(
        "formula", metavar="FORMULA", nargs="*", help="such as 'TO + ST ~ log(Age)'; one or more"
    )
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument(
        "--stages",
        metavar="TRAIT=CODES",
        help="codes in order, with merged ones in brackets: 'TO=[1,2],3,4,5'; repeatable",
        **repeatable,
    )
    parser.add_argument(
        "--continuous", metavar="TRAITS", help="the measurements: FDL,HDL", **repeatable
    )
    parser.add_argument(
        "--scale", metavar="FORMULA", help="of the log sd: '~ Age' or 'TO ~ Age'", **repeatable
    )
    parser.add_argument(
        "--link",
        choices=["probit", "logit", "cloglog"],
        help="of the staged traits; only the probit, the default, makes a model of age",
    )
    parser.add_argument(
        "--sides",
        choices=["span", "left", "right", "highest", "lowest"],
        default="span",
        help="how to combine left and right columns (default: span)",
    )
    parser.add_argument(
        "--age", metavar="COLUMN", help="which variable is age, if not so called; or FROM,TO"
    )
    parser.add_argument(
        "--scorable",
        metavar="[TRAITS=]AGES",
        help="the ages at which traits can be scored at all: 15+ or 'FDL,HDL=under 18'; repeatable",
        **repeatable,
    )
    parser.add_argument(
        "--correlation",
        choices=["auto", "full", "shrunk"],
        default="auto",
        help="the prior: auto and shrunk centre it on a common factor, and full is uniform",
    )
    parser.add_argument(
        "--drift",
        action=BooleanOptionalAction,
        help="estimate how apparent age scatters about true age (the default, in a model of age)",
    )
    parser.add_argument("--flat-priors", action="store_true", help="as in Latent Traits")
    common.add_traits(parser, "with no FORMULA, the traits (default: every column of scores)")
    parser.add_argument(
        "--covariates", metavar="A,B", help="with no FORMULA (default: sex)", **repeatable
    )
    published_tables.add_arguments(parser)
    common.add_effects(parser, "odds or hazard ratios")
    parser.add_argument(
        "--parallel-test",
        type=common.output_name(TABLE_FILE),
        metavar="FILE",
        help="write each term's test of parallel slopes as CSV",
    )
    common.add_method(parser)
    common.add_survey(parser)
    common.add_fit_options(parser)


def run(args: Namespace) -> None:
    """Fit, describe the fit on standard error, and write the summary."""
    outputs = [args.output, args.effects, args.group_effects, args.parallel_test]
    common.check_outputs(outputs, args.table)
    if args.group_effects and not any("|" in text for text in args.formula):
        raise InputError("--group-effects needs a formula with a term such as (1 | site).")
    shared: dict[str, Any] = {
        "stages": stages_from(args.stages),
        "missing": common.missing_from(args),
        "sides": args.sides,
        "scorable": _scorable(args.scorable),
    }
    if args.corr is not None:
        shared["corr"] = args.corr
    fit = published_tables.model_from(args, shared)
    if fit is None and args.age and not args.formula:
        _run_automatic(args, shared)
        return
    if args.traits or args.covariates:
        raise InputError("--traits and --covariates are for a model with no FORMULA.")
    fit = fit or _fit_formula(args, shared)
    print(fit.describe(), file=sys.stderr)
    common.emit_fit(fit, args.output, args.level)
    if args.effects:
        common.emit(fit.effects(level=args.level), args.effects)
    if args.group_effects:
        common.emit(fit.group_effects(args.level), args.group_effects)
    if args.parallel_test:
        common.emit(fit.parallel_test(), args.parallel_test)


def _run_automatic(args: Namespace, shared: dict[str, Any]) -> None:
    """The table that it writes is of the choices, as the estimates are too many to read."""
    if args.link or args.effects or args.parallel_test or common.survey_from(args):
        raise InputError("--link, --effects, --parallel-test and a survey design need a FORMULA.")
    unused = [args.scale, args.freq, args.flat_priors, args.drift is not None, "corr" in shared]
    if (
        any(unused)
        or args.method == "nuts"
        or args.correlation != "auto"
        or common.sampler_from(args)
    ):
        raise InputError(
            "With no FORMULA, limen chooses the noise, the priors and the method. Leave out the "
            "options for those and --freq, or give a FORMULA."
        )
    table = common.read_input(args.table, args)
    fit = limen.fit_age_model(
        table,
        age=published_tables.one_or_more(args.age, table) or args.age,
        traits=common.names_from(args.traits),
        covariates=common.names_from(args.covariates),
        continuous=common.names_from(args.continuous) or (),
        **shared,
    )
    print(fit.describe(), file=sys.stderr)
    if fit.validation:
        errors = fit.errors().to_string(float_format="%.3g")
        print(f"Cross-validated errors\n{errors}", file=sys.stderr)
    common.emit_fit(fit, args.output, args.level, fit.choices())


def _fit_formula(args: Namespace, shared: dict[str, Any]) -> "limen.TraitFit":
    from limen.tables import grouping_columns

    if not args.formula:
        raise InputError("Give a FORMULA, such as 'TO + ST ~ log(Age)', or name --age.")
    survey = common.survey_from(args)
    groups = [
        *grouping_columns(args.formula, args.scale),
        *(survey.grouping_columns if survey else ()),
    ]
    table = common.read_input(args.table, args, groups=groups)
    return limen.fit_traits(
        args.formula,
        table,
        continuous=common.names_from(args.continuous) or (),
        scale=args.scale or None,
        link=args.link or "probit",
        age=published_tables.one_or_more(args.age, table),
        freq=published_tables.one_or_more(args.freq, table),
        priors=limen.TraitPriors.flat() if args.flat_priors else None,
        survey=survey,
        correlation=args.correlation,
        drift=args.drift,
        method=args.method,
        sampler=common.sampler_from(args),
        seed=args.seed,
        **shared,
    )


def _scorable(texts: list[str]) -> Any:
    """Every --scorable, as the API takes them."""
    from limen.tables import parse_real_interval

    spans: dict[str, Any] = {}
    for text in texts:
        match = re.fullmatch(r"(?:([^=<>]+)=)?(.*)", text)
        span = match and parse_real_interval(match[2])
        if not match or not isinstance(span, tuple):
            raise InputError(f"--scorable takes ages such as 15+ or 'FDL=under 18', not {text!r}.")
        spans |= dict.fromkeys((match[1] or "").split(","), span)
    if "" in spans and len(spans) > 1:
        raise InputError("Give --scorable either for every trait (15+) or by trait (TO=15+).")
    return spans.get("", spans) or None


def stages_from(texts: list[str]) -> dict[str, list[Any]]:
    """Every --stages, as the API takes them."""
    stages: dict[str, list[Any]] = {}
    for name, codes in (pair for text in texts for pair in _stages(text)):
        if stages.setdefault(name, codes) is not codes:
            raise InputError(f"--stages gives trait {name!r} twice.")
    return stages


def _stages(text: str) -> list[tuple[str, list[Any]]]:
    """``TO=[1,2],3`` or ``A,B=[0,1,2]`` as the API takes it, for each trait named."""
    names, equals, codes = text.partition("=")
    item = r"\[[^\[\]]*\]|[^\[\],]+"
    listed = rf"\s*(?:{item})\s*(?:,\s*(?:{item})\s*)+"
    match = re.fullmatch(rf"\s*\[({listed})\]\s*", codes) or re.fullmatch(f"({listed})", codes)
    if not equals or not match:
        raise InputError(f"--stages takes a trait's codes, as in 'TO=[1,2],3,4,5', not {text!r}.")
    stages = [
        [code.strip(" '\"") for code in stage.strip("[]").split(",")]
        for stage in re.findall(item, match[1])
        if stage.strip()
    ]
    return [(name.strip(), stages) for name in names.split(",")]

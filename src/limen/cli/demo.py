"""Fit five traits to bundled, simulated data with Stan, and estimate the ages of two cases.

Unless limen came from the wheel for your platform, the first run installs CmdStan and compiles
one program, which takes a minute or two.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import limen
from limen.cli import common
from limen.cli.figures import save_picture
from limen.files import PLOT_FILE, free_name

_FORMULA = "TO + ST + MI + MA + AP ~ log(Age)"
_CHAINS = 2  # enough here, and any laptop runs them at once


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    purpose = "where to write the plot (default: limen-demo.png, numbered if that is taken)"
    parser.add_argument(
        "-o", "--output", "--plot", type=common.output_name(PLOT_FILE), metavar="FILE", help=purpose
    )
    common.add_seed(parser)
    parser.set_defaults(seed=1)


def run(args: Namespace) -> None:
    """Print the fit and the ages, and write a plot of their posteriors."""
    from limen.plots import new_axes
    from limen.reproduce import document_cases

    output = args.output or str(free_name(Path("limen-demo.png")))
    common.check_output(output)

    table = limen.datasets.auricular_simulated()
    print(
        f"Fitting {len(table)} SIMULATED people: the real table may not be redistributed.\n",
        flush=True,
    )
    stages, sampler = {"TO": [[1, 2], 3, 4, 5]}, limen.Sampler(chains=_CHAINS)
    fit = limen.fit_traits(_FORMULA, table, stages=stages, sampler=sampler, seed=args.seed)
    print(f"{fit.describe()}\n")
    print(fit.summary().round(2).astype({"ess_bulk": int, "ess_tail": int}).to_string())

    # The document's TO 1 is the published 1 and 2 together, which are the codes of this model.
    cases, prior = document_cases().assign(TO="1-2"), limen.Uniform(15, 110)
    ages = limen.estimate_age(fit, cases, prior=prior)
    print(f"\nThe two cases of Konigsberg's Latent Traits, with 95% regions under {prior}:\n")
    print(cases.join(ages.summary().round(1)).to_string(index=False))

    axes = new_axes(1, 2, (10, 4.4))
    for k, ax in enumerate(axes):
        scores = ", ".join(f"{trait} {stage}" for trait, stage in cases.iloc[k].items())
        limen.plots.age_posterior(ages, k, ax=ax).set_xlabel(f"Age, given {scores}")
    axes[0].figure.suptitle("Ages under a model fitted to simulated people")
    save_picture(axes[0].figure, output)
    print(f"\nTheir posteriors are plotted in {output}.")

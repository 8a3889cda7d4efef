"""Fitting a complex sample or group effects, which make regressions and never models of age."""

import numpy as np
import pandas as pd

from limen.age.gate.reference import Finding, screen_reference
from limen.age.gate.refusals import check_reference
from limen.age.model import AgeModel
from limen.age.reference.options import Options
from limen.age.reference.result import TraitFit
from limen.age.reference.totals import Reference
from limen.errors import InputError, note
from limen.inference import FittedSurvey, Sample, Survey, check_levels
from limen.tables import name_rows
from limen.traits import (
    Grouping,
    Sampled,
    TraitPriors,
    check_identified,
    estimate_grouped,
    fit_design_based,
)


def fit_survey(
    model: AgeModel, inside: pd.DataFrame, options: Options, survey: Survey, sample: Sample
) -> TraitFit:
    """Fit the rows ``inside`` a sample's domain, which are those that have any weight."""
    if options.priors != TraitPriors() or options.correlation == "shrunk":
        raise InputError(
            "A fit with survey= uses no priors. Leave out priors= and correlation='shrunk'."
        )
    screened = screen_reference(model, inside, options.priors)
    model, prepared = screened.model, screened.prepared
    check_identified(prepared)
    findings = screened.findings + check_reference(model, inside, prepared)
    sampled = Sampled.of(sample, np.flatnonzero(sample.weights)[screened.rows])
    estimates, diagnostics = fit_design_based(prepared, sampled)
    return TraitFit(
        model=model,
        options=options,
        estimates=estimates,
        diagnostics=diagnostics,
        reference=Reference.of(model, prepared, len(inside), _announce(findings)),
        data=prepared,
        survey=FittedSurvey.of(survey, sampled.sample),
        sampled=sampled,
    )


def fit_grouped(model: AgeModel, frame: pd.DataFrame, options: Options, seed: int) -> TraitFit:
    """Fit one staged trait with the group effects of its formula."""
    if len(model.traits) > 1 or model.traits[0].stages is None or model.scales:
        raise InputError(
            f"The group effect (1 | {model.groups[0]}) needs a model of one trait that has stages, "
            "without scale=. Fit each trait by itself, and a measurement with fit_amounts."
        )
    rows, findings = len(frame), []
    if (blank := (Grouping.read(model, frame).codes < 0).any(axis=1)).any():
        fault = f"{blank.sum():,} with no {' or '.join(model.groups)}"
        findings.append(Finding("", f"Left out {fault}: {name_rows(frame, blank)}."))
        frame = frame[~blank]
    screened = screen_reference(model, frame, options.priors)
    model, prepared = screened.model, screened.prepared
    grouping = Grouping.read(model, frame.iloc[screened.rows])
    check_levels(grouping.levels)
    check_identified(prepared)
    found = estimate_grouped(prepared, grouping, options, seed)
    facts = _announce([*findings, *screened.findings, *map(Finding, found.notes)])
    found.diagnostics.warn()
    return TraitFit(
        model=model,
        options=options,
        estimates=found.estimates,
        diagnostics=found.diagnostics,
        reference=Reference.of(model, prepared, rows, facts),
        loglik=found.loglik,
        seed=seed if options.method == "nuts" else None,
        data=prepared,
        groups=found.effects,
        grouping=grouping,
    )


def _announce(findings: list[Finding]) -> list[str]:
    """Warn of each, and return what may be saved of them."""
    for finding in findings:
        note(str(finding))
    return [finding.fact for finding in findings if finding.fact]

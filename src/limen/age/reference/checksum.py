"""The checksum of a trait fit. Reports have printed it, so the bytes hashed must never change."""

import hashlib
import json

from limen.age.model import AgeModel
from limen.age.reference.age_basis import AgeBasis
from limen.inference import Draws, Estimates, places_by_variable, to_plain
from limen.numerics import Ints


def checksum(model: AgeModel, found: Estimates, order: Ints, basis: AgeBasis) -> str:
    """SHA-256 of the model and its numbers. Point estimates are taken in the given ``order``."""
    records = basis.records()
    spec = to_plain([model.to_record(), records.pop("drift"), *filter(None, records.values())])
    digest = hashlib.sha256(json.dumps(spec, sort_keys=True).encode())
    if isinstance(found, Draws):
        arrays = [found[variable] for variable in places_by_variable(found.names)]
    else:
        covered = order[: len(found.covariance)]
        arrays = [found.estimate[order], found.sd[order], found.covariance[covered][:, covered]]
    if posterior := basis.posterior:
        arrays += [posterior.estimate, posterior.sd, posterior.covariance]
    for values in arrays:
        digest.update((values + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()

"""Draw the README's picture from simulated data: `python docs/picture.py`."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

import latentia as lt

studies = lt.simulate_studies(300, 250, 10, n_batches=3, random_state=0)
merged = lt.BFR().fit(studies.X, batch=studies.batch, covariates=studies.covariates)
trial = lt.simulate_trial(500, 20, outcome="survival", module_size=3, random_state=0).table
roles = {"arm": "arm", "control": "placebo", "outcome": "months", "event": "event"}
found = lt.find_biomarkers(trial.rename(columns={"outcome": "months"}), **roles, random_state=0)

parts = []
for figure in merged.plot("batches"), found.plot(columns=found.predictive.index[:6]):
    figure.savefig(image := BytesIO(), dpi=90)
    parts.append(np.asarray(Image.open(image).convert("RGB")))
Image.fromarray(np.vstack(parts)).save(Path(__file__).with_suffix(".png"))

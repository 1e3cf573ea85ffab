"""Agreement with what BFR.BE and GLFM gave on the stored inputs, and faults that must break it."""

import re

import pytest

from latentia.bfr.methods import em
from latentia_plugins.likelihoods import softplus
from validation import bfr_agreement, glfm_agreement, records
from validation.checks import measure, parser_for

BFR_BE, GLFM = records.load("bfr_be"), records.load("glfm")


def missed(compare, stored):
    sheet = measure(lambda sheet: compare(sheet, stored), parser_for("").parse_args([]))
    assert sheet.figures
    return "\n".join(sheet.misses)


@pytest.mark.parametrize("stored", [BFR_BE, GLFM], ids=["BFR.BE", "GLFM"])
def test_a_record_says_where_it_came_from(stored):
    assert re.fullmatch("[0-9a-f]{40}", stored["source"]["commit"].item())
    assert stored["source"]["R"].item().startswith("R version")


def test_em_agrees_with_bfr_be_once_its_two_defective_steps_are_fed_properly():
    assert not missed(bfr_agreement.compare, [BFR_BE])


def test_a_slightly_wrong_prior_is_caught(monkeypatch):
    monkeypatch.setattr(em, "PSI", 1.001)
    assert "Update of the coefficients" in missed(bfr_agreement.compare, [BFR_BE])


def test_mappings_and_densities_agree_with_glfm():
    assert not missed(glfm_agreement.compare_formulas, GLFM)


def test_a_wrong_jacobian_is_caught(monkeypatch):
    monkeypatch.setattr(softplus, "log_slope", lambda values, parameters: 0 * values)
    assert "Density, positive:" in missed(glfm_agreement.compare_formulas, GLFM)


def test_toy_images_are_recovered_and_filled_as_well_as_by_glfm():
    assert not missed(glfm_agreement.compare_images, [GLFM["images"]])

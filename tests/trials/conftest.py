import pytest

import latentia as lt


@pytest.fixture(scope="session")
def find():
    """`find_biomarkers` with the roles of a simulated trial."""

    def run(table, **settings):
        roles = {"arm": "arm", "control": "placebo", "outcome": "outcome", "random_state": 0}
        roles["event"] = "event" if "event" in table else None
        return lt.find_biomarkers(table, **roles | settings)

    return run

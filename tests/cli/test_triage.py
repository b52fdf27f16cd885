"""From a table to referrals with no option set, and what must not derail them."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification

import belieftrees as bt

COSTS = "cost,ill,well\nrefer,1,1\nhome,50,0\n"
QUICK = "--trees", "10", "--folds", "3", "--repeats", "1"


def patients(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc")).round(4)
    table["clinic"] = rng.choice(["east", "west"], n_rows)
    is_ill = rng.random(n_rows) < expit(3 * table["a"] + table["b"] - 5.5)
    return table.assign(year=2024, y=np.where(is_ill, "ill", "well"))


def text(table):
    return table.to_csv(index=False)


@pytest.fixture
def fit(run, tmp_path):
    def call(table, *flags):
        run("fit", text(table), "-o", path := tmp_path / f"{len(flags)}.bt", "--trees", 30, *flags)
        return path

    return call


def decisions(run, model, table, *flags, costs=COSTS):
    output = run("predict", model, text(table), "--acts", costs, "--format", "csv", *flags)
    return pd.read_csv(io.StringIO(output))["decision"].to_numpy()


def test_the_default_xgboost_refers_few(run, fit):
    values, codes = make_classification(8000, 8, n_informative=5, weights=[0.95], random_state=0)
    table = pd.DataFrame(values).add_prefix("test ").assign(y=np.array(["well", "ill"])[codes])
    model = fit(table[:6000], "--model", "xgboost", "--trees", 100)
    is_referred = decisions(run, model, table[6000:]) == "refer"
    assert bt.io.load(model).rule_ == "auto"
    assert is_referred.mean() < 0.25
    assert np.where(is_referred, 1, 50 * codes[6000:]).mean() < 0.55
    assert bt.io.load(fit(table[:300], "-s", 2)).rule_ == "cdm_ave"


@pytest.mark.parametrize("others", [[], ["--budget", "home=1.0"]])
def test_harmless_flags_take_a_bounded_part_of_a_budget(run, fit, others):
    train, new = patients(3000, 0), patients(1500, 1)
    new.loc[:499, "clinic"] = "north"
    flags, is_ill = ["--budget", "refer=10%", *others], new["y"] == "ill"
    plain = decisions(run, fit(train), new, *flags) == "refer"
    wary = decisions(run, fit(train, "--novelty-rate", 0.01), new, *flags) == "refer"
    assert wary.sum() == 150
    assert (wary & is_ill).sum() >= 0.9 * (plain & is_ill).sum() > 40
    assert 10 <= (wary & ~plain)[:500].sum() <= 25


def test_a_budget_gives_no_flagged_row_an_act_that_doubt_forbids(run, fit):
    new = patients(300, 1)
    new.loc[:99, "clinic"] = "north"
    model = fit(patients(1000, 0), "--novelty-rate", 0.01)
    is_sent_home = decisions(run, model, new, "--budget", "home=50") == "home"
    assert (is_sent_home[:100].sum(), is_sent_home.sum()) == (0, 50)


def test_a_constant_that_changes_is_reported_and_the_answers_stand(run, fit):
    model, new = fit(patients(500, 0), "--novelty-rate", 0.01), patients(100, 1)
    assert run("predict", model, text(new)) == run("predict", model, text(new.assign(year=2025)))
    assert "'year' has changed" in run.notes


@pytest.mark.parametrize("column", ["a", "clinic"])
def test_a_complete_column_that_is_now_all_blank_is_refused(run, fit, column):
    model, new = fit(patients(300, 0)), patients(1000, 1)
    broken = new.assign(**{column: None})
    assert f"'{column}' are blank in all 1,000" in run("predict", model, text(broken), status=1)
    for table in (broken[:3], pd.concat([broken, new[:1]]), new.assign(year=None, clinic="new")):
        assert run("predict", model, text(table), "--format", "csv").count("\n") == len(table) + 1


@pytest.mark.parametrize("name", [int, "P{}".format])
def test_an_identifier_that_recurs_must_be_explained(run, tmp_path, name):
    table = patients(300, 0)
    table.insert(0, "patient_id", [name(row // 5) for row in range(300)])
    for command, flags in [("fit", ["-o", tmp_path / "m.bt", "--trees", 5]), ("evaluate", QUICK)]:
        error = run(command, text(table), *flags, status=1)
        for flag in ("--group", "--keep", "--ignore"):
            assert f"{flag} 'patient_id'" in error
            run(command, text(table), *flags, flag, "patient_id")


def test_evaluate_shows_a_class_that_is_never_found(run):
    table = patients(400, 0).assign(y=["ill", *["well"] * 19] * 20)
    rows = json.loads(run("evaluate", text(table), *QUICK, "--format", "json"))
    auto = {row["metric"]: row["mean"] for row in rows if row["rule"] == "auto"}
    assert auto["coverage of ill"] < 0.1 < 0.95 < auto["coverage of well"]
    assert auto["commonest_class"] == pytest.approx(0.95, abs=0.001)
    assert "always the commonest" in run("evaluate", text(table), *QUICK)


def test_evaluate_keeps_copies_in_one_fold(run):
    table = patients(200, 0).assign(y=np.random.default_rng(1).choice(["ill", "well"], 200))
    rows = json.loads(run("evaluate", text(pd.concat([table] * 3)), *QUICK, "--format", "json"))
    assert max(row["mean"] for row in rows if row["metric"] == "u65") < 0.7
    assert "200 groups" in run.notes

"""The three end-to-end examples under examples/, each checked against the library of its source model or data."""

import shlex

import boxwood
import lightgbm
import nbformat
import numpy as np
import pandas as pd
import pytest
from external_tools import find_tool, run_shell_script
from nbclient import NotebookClient
from repository_paths import EXAMPLES_DIRECTORY, LOANS_CSV
from sklearn.metrics import r2_score


@pytest.fixture(autouse=True)
def use_empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_example(name):
    return run_shell_script(shlex.quote(str(EXAMPLES_DIRECTORY / name / "run.sh")))


def test_spreadsheet_example_fits_regression_rules():
    printed = run_example("spreadsheet")
    sales = pd.read_excel(EXAMPLES_DIRECTORY / "spreadsheet" / "sales.xlsx", "Sales", skiprows=2, skipfooter=1)
    estimates, price_list = pd.read_csv("estimates.csv"), pd.read_csv("price_list.csv")
    assert r2_score(sales["Price"], estimates["prediction"]) > 0.8
    assert set(estimates["prediction"]) == set(price_list["then"])
    assert len(price_list) <= 9
    assert "Sale no." not in printed
    assert f"Row 3: the rules give {estimates['prediction'][2]}." in printed


def test_lightgbm_to_java_example_matches_booster():
    find_tool("javac")
    run_example("lightgbm_to_java")
    loans = pd.read_csv(LOANS_CSV).drop(columns="outcome")
    loans = loans.astype(dict.fromkeys(["employment", "housing", "purpose"], "category"))
    probabilities = lightgbm.Booster(model_file="model.txt").predict(loans)
    java = pd.read_csv("decisions.csv")
    np.testing.assert_allclose(java["default_probability"], probabilities, rtol=1e-12)
    assert list(java["model_prediction"]) == list(np.where(probabilities > 0.5, "default", "repaid"))
    assert list(java["rule"]) == list(boxwood.load("rules.json").deciding_rule(loans))
    assert (java["rule_prediction"] == java["model_prediction"]).mean() > 0.97


def test_digits_notebook_runs_and_renders_results(tmp_path):
    notebook = nbformat.read(EXAMPLES_DIRECTORY / "digits.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    _, rules, score, zeros, explanation, agreement = (result.data for result in outputs if "execution_count" in result)
    for cell_output in (rules, score, zeros, explanation):
        assert "<table" in cell_output["text/html"]
    assert "a black-box pipeline that ends in MLPClassifier" in rules["text/html"]
    assert float(agreement["text/plain"]) == pytest.approx(boxwood.load("digits.json").summary["fidelity"])
    assert float(agreement["text/plain"]) > 0.8
    # No notices or progress messages remain in the cell outputs.
    assert all(output.get("data") == {"text/plain": ""} for output in outputs if "execution_count" not in output)

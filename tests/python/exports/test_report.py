"""The report, in a browser."""

import base64
import json
import re

import boxwood
import numpy as np
import pandas as pd
import pytest
from cli_runner import run_boxwood
from export_cases import CASES, SPECIAL_NAMES, make_mixed_data
from external_tools import Browser
from repository_paths import LOANS_CSV

# Enters each row into the form and returns the heading of each prediction.
SUBMIT_ROWS_SCRIPT = """ROWS.map(row => {
  for (const label of document.querySelectorAll("#form label")) {
    const [name, input] = label.children, value = row[name.textContent];
    const option = (text) => [...input.options].find(each => each.textContent === text);
    input.value = value === null ? "" : input.options ? (option(value) ?? option("(another value)")).value : value;
  }
  document.querySelector("#form").dispatchEvent(new Event("input"));
  return document.querySelector("#prediction").firstChild.textContent;
})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    report = tmp_path_factory.mktemp("loans") / "report.html"
    saved = report.with_name("rules.json")
    run_boxwood("extract", LOANS_CSV, "--target", "outcome", "--trees", 20, "-o", saved, "--report", report)
    return boxwood.load(saved), report


def open_report(browser, rules, directory, **options):
    rules.report(directory / "report.html", **options)
    browser.open(directory / "report.html")


def submit_rows(browser, rows):
    def format_value(value):
        return str(value).lower().replace("inf", "Infinity") if isinstance(value, bool | float) else str(value)

    records = [
        {name: None if pd.isna(value) else format_value(value) for name, value in row.items()}
        for row in rows.to_dict("records")
    ]
    headings = browser.evaluate(SUBMIT_ROWS_SCRIPT.replace("ROWS", json.dumps(records)))
    return [0 if heading.startswith("No rule applies") else int(heading.split()[1]) for heading in headings]


def get_rule_numbers(browser):
    return [int(text) for text in browser.get_texts(".rule > h3 b") if text != "Else"]


def search_rules(browser, query):
    browser.evaluate("document.querySelector('#search').focus()")
    browser.send("Input.insertText", text=query)


def test_report_describes_model_and_is_self_contained(browser, loans):
    rules, report = loans
    browser.open(report)
    summary = rules.summary
    assert re.search(
        rf"forest of 20 trees predicts outcome.* {summary['fidelity']:.1%} of 400 test rows",
        browser.get_texts("#lead")[0],
    )
    assert (
        f"on {round(400 * (1 - summary['fidelity']))} of the 400 test rows" in browser.get_texts("#differences-lead")[0]
    )
    assert len(browser.get_texts(".histogram")) == len(browser.get_texts(".conditions li")) - 1
    assert not re.search("undefined|NaN|null", browser.get_texts("main")[0])
    assert [event["request"]["url"] for event in browser.get_events("Network.requestWillBeSent")] == [report.as_uri()]
    assert not browser.get_events("Log.entryAdded")
    assert rules.export("html") == report.read_text()


def test_report_sorts_and_searches_rules(browser, loans):
    rules, report = loans
    table = rules.to_frame("pandas").iloc[:-1]
    browser.open(report)
    browser.evaluate("document.querySelector('#sort').focus()")
    for _ in range(3):
        browser.press_key("ArrowDown")
    assert get_rule_numbers(browser) == table.sort_values("covered", ascending=False, kind="stable").rule.tolist()
    search_rules(browser, "LATE_pay")
    assert sorted(get_rule_numbers(browser)) == table.rule[table["if"].str.contains("late_payments")].tolist() != []


def test_curve_point_is_selectable_by_keyboard(browser, loans):
    rules, report = loans
    path = rules.to_dict()["path"]
    browser.open(report)
    for _ in range(5):
        browser.press_key("Tab")
    browser.press_key("Enter")
    for point in path[:4]:
        assert len(get_rule_numbers(browser)) == point["rules"]
        assert bool(browser.get_texts("#other-set p")) != point["chosen"]
        browser.press_key("ArrowRight")


@pytest.mark.parametrize(
    "name",
    [
        "every_condition",
        "exact_thresholds",
        "special_names",
        "tree_of_categories_as_rules",
        "single_leaf_as_rules",
        "no_rules",
    ],
)
def test_form_matches_deciding_rule(browser, name, tmp_path):
    case = CASES[name]()
    open_report(browser, case.predictor, tmp_path)
    assert submit_rows(browser, case.rows.head(400)) == case.predictor.deciding_rule(case.rows.head(400)).tolist()
    assert not re.search("undefined|NaN|null", browser.get_texts("main")[0])


def test_report_escapes_names(browser, tmp_path):
    case = CASES["special_names_tree"]()
    open_report(browser, boxwood.extract(case.predictor, case.rows, method="paths"), tmp_path, rows=case.rows)
    assert set(browser.get_texts("#rules .chip")) >= set(SPECIAL_NAMES)
    assert len(browser.get_texts("script")) == 2


def test_report_omits_rows_by_default(browser, tmp_path):
    X, _ = make_mixed_data()
    X["home"] = X.home.mask(X.index % 50 == 0, [f"private {index}" for index in X.index])

    def model(rows):
        return np.where(np.sin(3 * rows.ratio) + (rows.home == "rent") > 0.6, "yes", "no")

    rules = boxwood.extract(model, X, max_rules=2)
    page = rules.export("html")
    assert "private" not in page
    assert not any(repr(value)[:9] in page for value in X.ratio.dropna())
    open_report(browser, rules, tmp_path, rows=X, model=model, max_rows=5)
    differing = np.flatnonzero(rules.predict(X) != model(X))[:5]
    assert browser.get_texts("#examples button") == [f"Row {row + 1}" for row in differing]


def test_report_fits_mobile_width(browser, loans):
    browser.open(loans[1], width=360)
    assert browser.evaluate("document.documentElement.scrollWidth") == 360


def test_report_paginates_on_screen_and_prints_all_rules(browser, loans, tmp_path):
    open_report(browser, CASES["three_thousand_rules"]().predictor, tmp_path)
    assert get_rule_numbers(browser) == list(range(1, 41))
    search_rules(browser, "rule 2999")
    assert 2999 in get_rule_numbers(browser)
    assert (
        browser.evaluate("dispatchEvent(new Event('beforeprint')); document.querySelectorAll('.rule').length") == 3001
    )
    browser.open(loans[1])
    pdf = base64.b64decode(browser.send("Page.printToPDF")["data"])
    assert 1 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 4

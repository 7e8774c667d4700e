"""Non-executable exports, and the options and command that all exports share."""

import csv
import io
import sqlite3
from html.parser import HTMLParser

import boxwood
import numpy as np
import pytest
from cli_runner import run_boxwood
from export_cases import CASES, SPECIAL_NAMES, make_rule_set
from markdown_it import MarkdownIt

RULE_CASES = [name for name in CASES if "rule" in name and "deep" not in name]
RULE_CASES += ["every_condition", "exact_thresholds", "special_names", "one_hot_columns", "columns_by_position"]


class HtmlTable(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self._in_cell = set(), [], False
        self.feed(html)

    def handle_starttag(self, tag, _attributes):
        self.tags.add(tag)
        self._in_cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        if self._in_cell:
            self.rows[-1].append("")

    def handle_endtag(self, _tag):
        self._in_cell = False

    def handle_data(self, text):
        if self._in_cell:
            self.rows[-1][-1] += text


def render_markdown(rules):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(rules.export("markdown"))


@pytest.mark.parametrize("name", RULE_CASES)
def test_text_and_table_exports_preserve_rules(name):
    case = CASES[name]()
    rules = case.predictor
    reparsed = boxwood.RuleSet.from_text(rules.export("text"))
    assert reparsed.predict(case.rows).tolist() == rules.predict(case.rows).tolist()
    np.testing.assert_array_equal(reparsed.deciding_rule(case.rows), rules.deciding_rule(case.rows))

    conditions = [*rules._core.format_conditions(), "otherwise"]
    assert [row[1] for row in HtmlTable(render_markdown(rules)).rows[1:]] == conditions
    rows = list(csv.DictReader(io.StringIO(rules.export("csv"))))
    policy = [line for line in rules.export("text").splitlines() if line.startswith("Missing values:")]
    assert [row["if"].removeprefix("'") for row in rows] == conditions
    assert [row["missing_values"] for row in rows if row.get("missing_values")] == policy


@pytest.mark.parametrize("render", [render_markdown, boxwood.RuleSet._repr_html_])
def test_markdown_and_notebook_html_escape_names(render):
    names = [*SPECIAL_NAMES, "a|b", "**bold**", "_x_", "[a](b)", "<b>", "&amp;", "~~x~~"]
    table = HtmlTable(render(make_rule_set([([(name, ">", 0)], name) for name in names], "none")))
    assert table.tags <= {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert [row[2] for row in table.rows[1:-1]] == [name.replace("\n", " ") for name in names]


@pytest.mark.parametrize("to", ["markdown", "csv", "html", "sql", "sql-monitor", "python", "c", "cpp", "java"])
def test_export_documents_missing_value_handling(to):
    assert "Missing values: y counts as 0; no prediction without x, kind" in CASES["required_text"]().predictor.export(
        to
    )


def test_csv_export_escapes_formulas():
    rules = make_rule_set([([("-a", ">", 0)], prediction) for prediction in ["=1+1", "+a", "@b", " =c", "-5"]], "none")
    rows = list(csv.DictReader(io.StringIO(rules.export("csv"))))
    assert [row["then"] for row in rows] == ["'=1+1", "'+a", "'@b", "' =c", "-5", "none"]
    assert rows[0]["if"] == "'-a > 0"


def test_sqlite_reads_text_columns_and_rejects_absent_columns():
    rules = boxwood.RuleSet.from_text("if age > 9 then old\nif age is missing then unknown\notherwise young")
    connection = sqlite3.connect(":memory:")
    connection.executescript("""CREATE TABLE "it's" (age TEXT); INSERT INTO "it's" VALUES ('10'), ('9'), ('');""")
    connection.execute("CREATE TABLE data (years REAL)")
    assert [row[0] for row in connection.execute(rules.export("sql", table="it's"))] == ["old", "young", "unknown"]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        connection.execute(rules.export("sql"))
    connection.close()


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("pyhton", {}, "did you mean 'python'"),
        ("sql", {"dialect": "oracle"}, "no dialect 'oracle'"),
        ("sql", {"table": "a..b"}, r"table is 'a\.\.b'"),
        ("c", {"table": "t"}, "table does not apply to the export target 'c'; it applies only to sql"),
        ("java", {"name": "class"}, "cannot be named"),
        ("java", {"name": "com.new.Risk"}, "cannot be named"),
        ("java", {"name": "com..Risk"}, "cannot be named"),
        ("c", {"name": "com.example"}, "cannot be named"),
        ("c", {"name": "a b"}, "cannot be named"),
        ("svg", {}, "svg draws a tree"),
    ],
)
def test_export_reports_invalid_options(to, options, message):
    with pytest.raises(boxwood.OptionError, match=message):
        make_rule_set([], "no").export(to, **options)


def test_export_command_exports_rules_and_models(tmp_path):
    rules, model = CASES["forest_as_rules"]().predictor, CASES["binary_boosting"]().predictor
    rules.save(tmp_path / "rules.json")
    model.save(tmp_path / "model.json")
    completed = run_boxwood("export", tmp_path / "rules.json", "--to", "sql", "--dialect", "duckdb", "--table", "t")
    assert completed.stdout == rules.export("sql", dialect="duckdb", table="t")
    run_boxwood("export", tmp_path / "model.json", "-o", tmp_path / "Risk.java")
    assert (tmp_path / "Risk.java").read_text() == model.export("java", name="Risk")
    assert "--to" in run_boxwood("export", tmp_path / "model.json", status=2).stderr
    assert "is for rules" in run_boxwood("export", tmp_path / "model.json", "--to", "csv", status=2).stderr

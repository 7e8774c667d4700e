"""Runs the code blocks of each documentation page in order, in an empty directory with a symlink to `examples`.

A block that cannot run here follows a line `<!-- run by PATH -->`, which names the test or script that runs equivalent
code. A command that is expected to fail ends in `# exits with N`. Benchmarks need public data, so only their names are
checked.
"""

import inspect
import json
import pydoc
import re
from pathlib import Path

import boxwood
import pytest
from external_tools import find_tool, run_command, run_shell_script
from repository_paths import REPOSITORY_ROOT

PAGES = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/**/*.md"))]


def iterate_code_blocks(page):
    """Yield the language and the code of each block to run."""
    pattern = r"^(?:<!-- run by (\S+) -->\n+)?```(\w*)\n(.*?)^```"
    for runner_path, language, code in re.findall(pattern, page.read_text(), re.M | re.S):
        assert (REPOSITORY_ROOT / runner_path).exists()
        if language != "text" and not runner_path and not code.startswith("python bench/"):
            yield language, code


def run_c(code):
    """Compile and run `code`, with the preprocessor directives before `main` and the other lines inside it."""
    directives, statements = re.findall(r"^#.*\n", code, re.M), re.sub(r"(?m)^#.*\n", "", code)
    Path("main.c").write_text(f"{''.join(directives)}int main(void) {{\n{statements}}}\n")
    run_command(find_tool("gcc"), "-std=c11", "main.c", "-o", "main", "-lm")
    run_command("./main")


def load_rules(code):
    Path("block.json").write_text(code)
    assert len(boxwood.load("block.json")) == len(json.loads(code)["rules"])


@pytest.mark.parametrize("page", [page for page in PAGES if any(iterate_code_blocks(page))], ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(REPOSITORY_ROOT / "examples")
    namespace = {}
    runners = {
        "python": lambda code: exec(compile(code, page.name, "exec"), namespace),
        "sh": lambda code: run_shell_script(re.sub(r"(?m)# exits with (\d)$", r"&& exit 9 || [ $? = \1 ]", code)),
        "c": run_c,
        "json": load_rules,
    }
    for language, code in iterate_code_blocks(page):
        runners[language](code)


def test_documented_benchmarks_and_options_exist():
    sources = "".join(path.read_text() for path in REPOSITORY_ROOT.glob("bench/*.py"))
    commands = [command for page in PAGES for command in re.findall(r"(bench/\w+\.py)([^`#\n]*)", page.read_text())]
    assert commands
    for script, arguments in commands:
        assert (REPOSITORY_ROOT / script).exists()
        for option in re.findall(r"--[\w-]+", arguments):
            assert f'"{option}"' in sources, script


@pytest.mark.parametrize("name", [name for name in dir(boxwood) if not name.startswith("_")])
def test_help_works_on_every_public_name(name):
    public_object = getattr(boxwood, name)
    assert name in pydoc.render_doc(public_object)
    assert inspect.getdoc(public_object)
    members = (
        [member for _, member in inspect.getmembers(public_object)]
        if inspect.isclass(public_object)
        else [public_object]
    )
    for member in members:
        function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__module__.startswith("boxwood"):
            inspect.signature(function)  # which evaluates the annotations


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

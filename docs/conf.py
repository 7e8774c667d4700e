"""Sphinx configuration; `scripts/docs` builds the site.

The pages are plain Markdown, so that they also render on a repository host. The navigation and the two generated
references are appended to them at build time.
"""

import inspect
import re
import subprocess
import sys

import boxwood.vision

project = "boxwood"
release = boxwood.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"  # docstrings put code in single backticks
smartquotes = False
highlight_language = "text"
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_default_options = {"members": True, "inherited-members": True, "undoc-members": True}
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"boxwood {release}"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False


def format_navigation(index_page):
    """One hidden toctree per section of index.md, with the pages in the first column of that section's table."""
    toctrees = []
    for section in index_page.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        if pages := re.findall(r"^\| \[[^]]*\]\(([^)]+)\.md\)", section, re.M):
            toctrees.append("\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"]))
    return "\n\n".join(toctrees)


def format_autodoc_section(title, module, names):
    lines = [f"## {title}", "", "```{eval-rst}"]
    for name in names:
        directive = "autofunction" if name[0].islower() else "autoclass"
        lines += [f".. {directive}:: {module}.{name}", ""]
    return "\n".join([*lines, "```"])


def format_python_reference():
    sections = {"Functions": [], "Classes": [], "Estimators": [], "Exceptions": []}
    for name in dir(boxwood):
        if name.startswith("_"):
            continue
        member = getattr(boxwood, name)
        if not inspect.isclass(member):
            sections["Functions"].append(name)
        elif issubclass(member, Exception):
            sections["Exceptions"].append(name)
        else:
            sections["Estimators" if hasattr(member, "fit") else "Classes"].append(name)
    texts = [format_autodoc_section(title, "boxwood", names) for title, names in sections.items()]
    texts.append(format_autodoc_section("Vision", "boxwood.vision", boxwood.vision.__all__))
    return "\n\n".join(texts)


def format_command_reference(*command):
    """The `--help` output of `boxwood COMMAND`, followed by that of each of its subcommands."""
    arguments = [sys.executable, "-m", "boxwood", *command, "--help"]
    help_text = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout
    help_text = re.sub(r"\n{3,}", "\n\n", help_text).strip()
    subcommands = re.findall(r"^  (\w+)", help_text.partition("SUBCOMMANDS:")[2], re.M)  # CLI11's layout
    if choices := re.search(r"\{([\w,]+)\} \.\.\.", help_text):  # argparse's layout
        subcommands = choices[1].split(",")
    section = f"## {' '.join(['boxwood', *command])}\n\n```text\n{help_text}\n```"
    return "\n\n".join([section, *(format_command_reference(*command, name) for name in subcommands)])


def append_generated_text(app, page_name, source):
    if page_name == "index":
        source[0] += "\n" + format_navigation(source[0])
    elif page_name == "reference/python":
        source[0] += "\n" + format_python_reference()
    elif page_name == "reference/cli":
        source[0] += "\n" + format_command_reference()


def skip_foreign_member(app, kind, name, member, skip, options):
    """Keep only the methods and properties that are defined in boxwood's Python modules."""
    function = member.fget if isinstance(member, property) else getattr(member, "func", member)
    module = getattr(function, "__module__", None) or ""
    return skip or not (inspect.isfunction(function) or inspect.ismethod(function)) or not module.startswith("boxwood")


def hide_internal_constructor(app, kind, name, member, options, signature, return_annotation):
    """Omit the signature of a class that users receive as a result and never construct."""
    return ("", None) if kind == "class" and re.search(r"\b(core|document):|\*args\b", signature or "") else None


def setup(app):
    app.connect("autodoc-process-signature", hide_internal_constructor)
    app.connect("source-read", append_generated_text)
    app.connect("autodoc-skip-member", skip_foreign_member)

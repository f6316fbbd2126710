"""Sphinx's settings. `./run docs` builds the manual from the checkout's own Markdown files.

The source folder is the checkout's root, so that the links between them also work on a git host.
"""

import dataclasses
import inspect
import shutil
from importlib.metadata import version as installed

project, release = "forelearn", installed("forelearn")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "config/README.md", "docs/**"]
exclude_patterns = [".*", "results", "site"]
NAVIGATION = {
    "Start": ["tutorial-study", "tutorial-table", "tutorial-daily", "running"],
    "Your tables": ["assess", "daily", "tables", "estimators", "saving", "model", "assess-method"],
    "Your studies": ["method", "../config/README", "deployment", "extending", "results", "cluster"],
    "Findings": [
        *("paper", "auto", "flow", "frontier", "real", "images", "foraging", "performance"),
    ],
    "API reference": ["api/estimators", "api/plugins", "api/results", "api/foraging"],
    "Project": ["architecture", "../CHANGELOG"],
}

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
default_role = "code"
nitpicky = True
# Types in docstrings are prose, or other libraries', which an offline build cannot look up.
nitpick_ignore_regex = [("py:(class|exc|obj)", r"(?!forelearn\.).*")]
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
strip_signature_backslash = True
toc_object_entries_show_parents = "hide"

html_theme, html_title = "furo", "forelearn"
html_static_path, html_css_files = ["_static"], ["manual.css"]
html_copy_source = html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"


def add_navigation(app, name, source):
    """A git host would show these directives as text, so the README gets them only here."""
    for caption, pages in NAVIGATION.items() if name == root_doc else ():
        entries = "\n".join(f"docs/{page}" for page in pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def choose_member(app, what, name, member, skip, options):
    """Without a docstring, an exported class and a method that a subclass must write still show."""
    exported = what == "module" and inspect.isclass(member) and not name.startswith("_")
    if exported or getattr(member, "__isabstractmethod__", False):
        return False
    return True if str(member.__doc__).startswith("Alias for field number") else None


def settings_signature(app, what, name, member, options, signature, returns):
    """A class with `@settings` would show only `*args, **kwargs`."""
    if what == "class" and dataclasses.is_dataclass(member) and "*args" in (signature or ""):
        shown = (
            field.name + f"={field.default!r}" * (field.default is not dataclasses.MISSING)
            for field in dataclasses.fields(member)
        )
        return f"(*, {', '.join(shown)})".replace("(*, )", "()"), None
    return None


def add_index(app, error):
    if not error:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("autodoc-skip-member", choose_member)
    app.connect("autodoc-process-signature", settings_signature)
    app.connect("build-finished", add_index)

"""Sphinx's settings. `build.py` gathers the pages."""

import re
import sys
from importlib.metadata import distribution

from sphinx.application import Sphinx

import hybridlab

sys.modules["hl"] = hybridlab  # the reference and its search give each name as users write it

project = html_title = "hybridlab"
author = "the hybridlab developers"
version = release = hybridlab.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "doctrees"]
nb_execution_mode = "off"
nb_merge_streams = True
nb_render_markdown_format = "myst"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_heading_anchors = 4
myst_dmath_double_inline = True  # as in Jupyter, $$ may stand within a paragraph

default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the units, which say more
autodoc_member_order = "bysource"
autodoc_default_options = {  # scikit-learn adds these to an estimator
    "exclude-members": "set_fit_request, set_predict_request, set_score_request"
}
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # or "a, b" would be b of type a
napoleon_use_param = False  # or parameters that share a description would each repeat it
toc_object_entries_show_parents = "hide"

html_theme = "sphinx_book_theme"
# Without `collapse_navbar`, each page's sidebar copies every page's sections, only to drop them.
html_theme_options = {"navbar_persistent": [], "collapse_navbar": True}
html_context = {"default_mode": "light"}  # the figures are drawn on white
html_show_copyright = html_use_index = False
html_show_search_summary = False  # a page opened from disk may not read another
html_css_files = ["book.css"]

# Jupyter's build of MathJax is copied beside the pages, so that they need no network.
mathjax = distribution("jupyter-server-mathjax").locate_file("jupyter_server_mathjax/static")
html_static_path = ["book.css", str(mathjax)]
mathjax_path = "MathJax.js?config=TeX-AMS-MML_HTMLorMML-full"
mathjax2_config = {
    "HTML-CSS": {
        "webFont": "STIX-Web",  # the only font of that build
        "availableFonts": [],
        "preferredFont": None,
        "imageFont": None,
        "linebreaks": {"automatic": True},
    },
    "showMathMenu": False,
    "fast-preview": {"disabled": True},  # it would draw every formula twice
    # MyST tells MathJax to ignore a notebook's sections, formulas and all.
    "tex2jax": {"processClass": "math"},
}


def keep_bars(_app: Sphinx, _what: str, _name: str, _obj: object, _: object, lines: list) -> None:
    """In a docstring |v| is a magnitude, which Sphinx would read as a substitution."""
    lines[:] = [re.sub(r"\|(?=\S)|(?<=\S)\|", "∣", line) for line in lines]


def is_bare_field(_app: Sphinx, _what: str, _name: str, member: object, *_: object) -> bool | None:
    """A named tuple's fields are in its signature and its docstring, and have none of their own."""
    return True if (member.__doc__ or "").startswith("Alias for field") else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", keep_bars)
    app.connect("autodoc-skip-member", is_bare_field)

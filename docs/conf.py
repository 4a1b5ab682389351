"""Sphinx settings. The site builds without a network."""

import sklearn_ssgraph

project = "sklearn_ssgraph"
copyright = "2027, the sklearn_ssgraph developers"
release = sklearn_ssgraph.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "matplotlib.sphinxext.plot_directive",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"

autodoc_typehints = "none"
numpydoc_show_class_members = False
plot_formats = ["png"]
plot_html_show_formats = plot_html_show_source_link = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    # This example needs a download of 1.5 GB, so it is shown but not run.
    "filename_pattern": r"(?<!plot_class_names)\.py$",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_sourcelink = False
html_theme_options = {"header_links_before_dropdown": 4}

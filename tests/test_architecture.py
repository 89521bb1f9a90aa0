import ast
import graphlib
import importlib
import subprocess
import sys

import pytest

from hea_core import paths

# Each part may import those before it. The other modules at the top of the package come first.
LAYERS = [
    "chemistry",
    "tables",
    "datasets",
    "models",
    "properties",
    "specifications",
    "selection",
    "explain",
    "design",
    "figures",
    "study_state",
    "study_batches",
    "report",
    "study",
    "persistence",
    "papers",
    "ui",
    "cli",
    "__main__",
    "__init__",
]
MODEL_LIBRARIES = {"sklearn", "xgboost", "lightgbm", "shap"}


def list_imports(path):
    """List the dotted name of everything that the module at `path` imports, lazily or not."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    return [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


IMPORTS = {
    ".".join(path.relative_to(paths.PACKAGE_DIRECTORY.parent).with_suffix("").parts): list_imports(
        path
    )
    for path in paths.PACKAGE_DIRECTORY.rglob("*.py")
}
INTERNAL_IMPORTS = [
    (module, name)
    for module, names in IMPORTS.items()
    for name in names
    if name.startswith("hea_core.")
]


def get_layer_index(dotted_name):
    part = dotted_name.split(".")[1]
    return LAYERS.index(part) if part in LAYERS else -1


def test_no_module_imports_a_higher_layer():
    violations = [
        (module, name)
        for module, name in INTERNAL_IMPORTS
        if get_layer_index(name) > get_layer_index(module)
    ]
    assert violations == []


def test_imports_have_no_cycle():
    sorter = graphlib.TopologicalSorter()
    for module, name in INTERNAL_IMPORTS:
        sorter.add(module, name if name in IMPORTS else name.rpartition(".")[0])
    order = list(sorter.static_order())
    assert order.index("hea_core.models.model") < order.index("hea_core.study")


def test_every_lazy_import_resolves():
    missing = [
        (module, name)
        for module, name in INTERNAL_IMPORTS
        for parent, _, attribute in [name.rpartition(".")]
        if name not in IMPORTS and not hasattr(importlib.import_module(parent), attribute)
    ]
    assert missing == []


def test_streamlit_imports_are_limited_to_ui_and_its_launcher():
    importers = {
        module
        for module, names in IMPORTS.items()
        if any(name.split(".")[0] == "streamlit" for name in names)
    }
    assert {module for module in importers if ".ui." not in module} == {"hea_core.cli.app"}


@pytest.mark.parametrize(
    ("code", "forbidden_modules"),
    [
        (
            "from hea_core.cli import build_application as build\n"
            "build()(['--help'], standalone_mode=False)",
            MODEL_LIBRARIES | {"streamlit", "pandas", "scipy"},
        ),
        (
            "from hea_core.cli import build_application as build\n"
            "build()(['inspect', 'strength'], standalone_mode=False)",
            MODEL_LIBRARIES | {"pandas", "scipy"},
        ),
        ("import app", MODEL_LIBRARIES | {"numpy", "pandas", "scipy"}),
        (
            "import hea_core; hea_core.Study.open('strength').rank(step=10)",
            {"streamlit", "xgboost", "shap", "plotly", "altair"},
        ),
    ],
)
def test_entry_point_imports_no_unneeded_library(code, forbidden_modules):
    script = f"import sys; {code}; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        check=True,
        cwd=paths.APP_DIRECTORY,
    )
    loaded_modules = set(process.stdout.splitlines()[-1].split())
    assert "hea_core" in loaded_modules
    assert loaded_modules & forbidden_modules == set()

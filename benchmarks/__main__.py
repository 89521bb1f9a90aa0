"""Run the named benchmarks, or all of them, each in a separate process."""

import compileall
import subprocess
import sys

from hea_core import paths

BENCHMARK_NAMES = (
    "accuracy",
    "specimens",
    "descriptors",
    "ranking",
    "sliders",
    "launch",
    "selection",
    "shap_values",
    "tuning",
    "reading",
    "replay",
    "sweep",
    "load",
)

# Precompile the package, as pip has done for the baseline libraries.
compileall.compile_dir(paths.PACKAGE_DIRECTORY, quiet=1)

for name in sys.argv[1:] or BENCHMARK_NAMES:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)

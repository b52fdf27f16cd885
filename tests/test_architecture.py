"""The layers, the package list, and what a light import may load."""

import ast
import configparser
import subprocess
import sys

import pytest

from tests.support import ROOT

PACKAGES = [ROOT / "belieftrees", ROOT / "adapters" / "belieftrees_adapters"]
MODULES = {
    ".".join(path.relative_to(package.parent).with_suffix("").parts): path
    for package in PACKAGES
    for path in package.rglob("*.py")
}

VALUES, ALGORITHMS, ADAPTERS, OUTER = range(4)
LAYERS = {
    **dict.fromkeys(["build", "combine", "decision", "distances", "geometry"], ALGORITHMS),
    **dict.fromkeys(["measures", "metrics", "transform"], ALGORITHMS),
    **dict.fromkeys(["cli", "io", "plot", "__main__", "__init__"], OUTER),
    "adapters": ADAPTERS,
}


def layer(module):
    package, topic, *_ = [*module.split("."), ""]
    return ADAPTERS if package == "belieftrees_adapters" else LAYERS.get(topic, VALUES)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import, which this test cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_layer_imports_a_higher_one():
    upward = [
        (module, imported)
        for module, path in MODULES.items()
        for imported in imports(path)
        if imported.startswith("belieftrees")
        if layer(imported) > layer(module)
        or (module.startswith("belieftrees.io") and layer(imported) == ADAPTERS)
    ]
    assert upward == []


def test_the_package_list_is_whole():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    found = {module.rpartition(".")[0] for module in MODULES}
    assert set(config["options"]["packages"].split()) == found
    assert not (ROOT / "adapters" / "__init__.py").exists()


@pytest.mark.parametrize("number", ["0.25", "Fraction(1, 4)"])
def test_small_masses_load_nothing_heavy(number):
    script = f"""
import sys
from fractions import Fraction
import belieftrees as bt
m = bt.MassFunction({{"a": {number}, ("b", "c"): {number}}}, rest="frame")
for rule in ("dempster", "yager", "dubois_prade", "pcr6", "cautious", "murphy", "vote"):
    bt.decision.best_set(getattr(bt.combine, rule)(m, m).normalize()).explain()
bt.decision.choose(m, bt.Acts.from_costs({{"wait": dict.fromkeys("abc", 1)}}), "maximin")
bt.moebius.mass_to_bel(m.to_dense()), bt.measures.nonspecificity(m), m.table().to_latex()
bt.distances.jousselme(m, m), bt.transform.conjunctive_weights(m), bt.build.vacuous(m.frame)
print(*sorted({{"numba", "sklearn", "pandas", "matplotlib"}} & set(sys.modules)))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split() == []
    )

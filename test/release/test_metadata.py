"""What the release says about itself is true."""

import ast
import configparser
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import yaml

from ssp_localization.core.version import VERSION

ROOT = Path(__file__).resolve().parents[2]
DISTRIBUTIONS = {
    "serial": "pyserial",
    "PIL": "pillow",
    "dateutil": "python-dateutil",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def setup():
    parser = configparser.ConfigParser()
    parser.read(ROOT / "setup.cfg")
    return parser


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_pip_installs_just_what_is_imported():
    package = ROOT / "ssp_localization"
    files = (file for file in package.rglob("*.py") if package / "ros" not in file.parents)
    modules = {module for file in files for module in imported(file)}
    outside = modules - sys.stdlib_module_names - {package.name}
    listed = setup()["options"]["install_requires"] + "".join(
        setup()["options.extras_require"].values()
    )
    required = re.findall(r"^[\w-]+", listed, re.MULTILINE)
    assert {DISTRIBUTIONS.get(module, module) for module in outside} == set(required)


def test_one_version_everywhere():
    version = setup()["metadata"]["version"]
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == version
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version
    assert version == VERSION
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()

"""pyproject.toml agrees with the source."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = PROJECT["tool"]["setuptools"]["package-dir"]


def normalised(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def source_files():
    """Give each module's package and file. `rglob` does not follow the links in edgewalk/."""
    for package, folder in FOLDERS.items():
        for path in (ROOT / folder).rglob("*.py"):
            yield ".".join([package, *path.parent.relative_to(ROOT / folder).parts]), path


def test_every_package_is_listed():
    assert {package for package, _ in source_files()} == set(PROJECT["tool"]["setuptools"]["packages"])


def test_every_root_folder_is_real_and_linked():
    for package, folder in FOLDERS.items():
        assert not (ROOT / folder).is_symlink()
        assert (ROOT / package.replace(".", "/")).resolve() == (ROOT / folder).resolve()


def test_what_is_imported_is_declared():
    imported = set()
    for _, path in source_files():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    declared = set(map(normalised, PROJECT["project"]["dependencies"]))
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"edgewalk"}
    assert {name for name in outside if declared.isdisjoint(map(normalised, providers[name]))} == set()

"""Installs the four top-level folders under the `m3link` namespace."""

from setuptools import find_packages, setup

FOLDERS = ["pipelines", "transforms", "model", "kb_index"]
PACKAGES = find_packages(include=[*FOLDERS, *(f"{folder}.*" for folder in FOLDERS)])

setup(
    packages=[f"m3link.{package}" for package in PACKAGES],
    package_dir={f"m3link.{folder}": folder for folder in FOLDERS},
    package_data={
        "": ["py.typed"],
        "m3link.model": ["pretrained/*/*"],
        "m3link.pipelines.evaluation.report": ["*.jinja", "*.css", "*.js"],
    },
    include_package_data=False,
)

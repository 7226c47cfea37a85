"""The study that docs/contributing.md adds, from the page's own text."""

import re

from ruamel.yaml import YAML

from quietscan.pipeline.params import merged
from tests.report.constructed import ROOT


def add_study(project):
    """Only new files, and entries in params.yaml."""
    page = (ROOT / "docs/contributing.md").read_text("utf-8")
    files = dict(re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page, re.M | re.S))
    yaml, params = YAML(typ="safe"), project / "params.yaml"
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(merged(yaml.load(params), yaml.load(files.pop("params.yaml"))), params)
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        with (project / name).open("x", encoding="utf-8") as file:
            file.write(text)

"""Each `quietscan` and `make` command in a message or in the docs is one that exists."""

import ast
import re

import pytest
import typer

from quietscan.cli.main import app
from tests.workspace import ROOT

APP = typer.main.get_command(app)
MAKEFILE = re.sub(r"(?m)^#.*", "", (ROOT / "Makefile").read_text("utf-8"))
TARGETS = re.findall(r"(?m)^([a-z-]+):", MAKEFILE)
VARIABLES = re.findall(r"\$[$({]+([A-Z_]+)", MAKEFILE)
COMMAND = re.compile(r"(?:^|\$\(|&& |/|-m |srun \S+ )((?:quietscan|make) [^|&;#)\n]*)", re.M)


def commands(text):
    """Those in backticks, in fenced blocks and in <code>."""
    spans = re.findall(r"(?s)```.*?\n(.*?)```|`([^`]+)`|<code>(.*?)</code>", text)
    for block, *inline in spans:
        code = re.sub(r"(?m)^\s+", "", block) or " ".join("".join(inline).split())
        yield from COMMAND.findall(code)


def fault(command, whole=False):
    """With `whole`, it is to be typed as it stands, so it needs its arguments too."""
    program, *words = re.sub(r'"[^"]*"', "X", command).replace("[", "").replace("]", "").split()
    words = [word for word in words if word != "…"]
    if program == "make":
        known = {*TARGETS, *(f"{name}=" for name in VARIABLES)}
        named = (re.sub("=.*", "=", word) for word in words if not word.startswith("-"))
        return next((f"make has no {word}" for word in named if word not in known), None)
    own = APP
    if words and not words[0].startswith("-") and not (own := APP.commands.get(words.pop(0))):
        return "no such command"
    options = {"--help", *(name for p in own.params for name in (*p.opts, *p.secondary_opts))}
    for word in words:
        if word.startswith("--") and word.partition("=")[0] not in options:
            return f"no option {word}"
    needed = sum(param.required for param in own.params)
    return "an argument is missing" if whole and len(words) < needed else None


def messages(file):
    """Each string but the docstrings, with X for what an f-string fills in."""
    nodes = [*ast.walk(ast.parse(file.read_bytes()))]
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped |= {*node.values}
            yield "".join(v.value if isinstance(v, ast.Constant) else "X" for v in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_the_commands_in_messages_can_be_typed_as_they_stand():
    files = [f for folder in ("src", "stages", "scripts") for f in (ROOT / folder).rglob("*.py")]
    found = [(f, c) for f in files for text in messages(f) for c in commands(text)]
    assert len(found) > 15
    assert not [(f.name, c, why) for f, c in found if (why := fault(c, whole=True))]


def test_the_commands_in_the_docs_and_pages_exist():
    files = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *(ROOT / "src").rglob("*.html")]
    found = [(f, c) for f in files for c in commands(f.read_text("utf-8"))]
    assert len(found) > 30
    assert not [(f.name, c, why) for f, c in found if (why := fault(c))]


@pytest.mark.parametrize(
    "text",
    [
        "run `quietscan pull`",
        "see `quietscan plan\n--scales paper`",
        "`quietscan diff` has more",
        "```sh\nmake setup && .venv/bin/quietscan audit --quick  # why\n```",
        "<code>make reproduce</code>",
        "`make repro SEEDS=5`",
    ],
)
def test_wrong_advice_is_found(text):
    assert sum(bool(fault(command, whole=True)) for command in commands(text)) == 1

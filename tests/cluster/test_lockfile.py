"""The spliced lock file against the one that DVC's own writer makes."""

import subprocess
import sys
import tempfile
from copy import deepcopy
from pathlib import Path

import pytest
from dvc.utils.serialize import dumps_yaml, load_yaml
from hypothesis import given
from hypothesis import strategies as st

from quietscan.pipeline.cluster.lockfile import write_entry

names = st.sampled_from(
    ["train", "train@a", "train@a-1", "train@a.1", "train@a_1", "007", "a@b: c"]
)
texts = st.text("ab :#-'\né", max_size=12) | st.just("python stages/train.py " * 9)
entries = st.fixed_dictionaries(
    {"cmd": texts, "deps": st.lists(st.fixed_dictionaries({"path": texts}), max_size=2)}
)


@given(st.lists(st.tuples(names, entries), min_size=1, max_size=6))
def test_any_sequence_of_entries_gives_dvcs_text(updates):
    with tempfile.TemporaryDirectory() as folder:
        lockfile = Path(folder, "dvc.lock")
        for name, entry in updates:
            write_entry(lockfile, name, entry, dumps_yaml)
        stages = {name: deepcopy(entry) for name, entry in updates}
        assert lockfile.read_text("utf-8") == dumps_yaml({"schema": "2.0", "stages": stages})


def test_shared_values_get_no_anchors(tmp_path):
    shared = {"width": 8}
    write_entry(tmp_path / "dvc.lock", "a", {"params": {"x": shared, "y": shared}}, dumps_yaml)
    assert "&" not in (tmp_path / "dvc.lock").read_text()
    assert load_yaml(tmp_path / "dvc.lock")["stages"]["a"] == {"params": {"x": shared, "y": shared}}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    lockfile = tmp_path / "dvc.lock"
    write_entry(lockfile, "a", {"cmd": "old"}, dumps_yaml)
    (tmp_path / ".dvc.lock.partial").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_entry(lockfile, "a", {"cmd": "new"}, dumps_yaml)
    assert load_yaml(lockfile)["stages"] == {"a": {"cmd": "old"}}


def test_the_makefiles_repro_writes_the_lock_file_that_dvc_does(tmp_path):
    graph = """stages:
      make: {foreach: [a, b], do: {cmd: 'echo ${item} > ${item}', outs: ['${item}']}}
      join: {cmd: cat a b > c, deps: [a, b], outs: [c]}
    """
    locks = []
    for command in (["dvc", "repro"], ["quietscan.pipeline.repro"]):
        project = tmp_path / command[0]
        (project / ".dvc").mkdir(parents=True)
        (project / ".dvc/config").write_text(
            "[core]\nno_scm=true\nanalytics=false\ncheck_update=false"
        )
        for text in (graph, graph.replace("echo", "echo again")):
            (project / "dvc.yaml").write_text(text)
            subprocess.run([sys.executable, "-m", *command], cwd=project, check=True)
        locks.append((project / "dvc.lock").read_text())
    assert locks[0] == locks[1] and "again" in locks[0]

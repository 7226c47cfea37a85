"""A one-node SLURM with two make-believe GPUs and no accounting, cut off from any real one.

Its daemons and clients run in new mount, network and process namespaces. There, /etc/slurm is the
test's own folder, the only network is a private loopback, and munge has its own key and socket.
When the first process ends, the kernel ends all the others.
"""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.cluster.toy import isolated_environment, wait_for

TOOLS = ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "unshare", "nsenter", "ip")
UNSHARE = (
    "unshare",
    "--mount",
    "--net",
    "--uts",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
)

CONFIGURATION = """\
ClusterName=quietscan
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
MinJobAge=3600
ReturnToService=2
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=65536 Gres=gpu:a100-80gb:2
PartitionName=plain Nodes=localhost Default=YES State=UP
PartitionName=fast Nodes=localhost State=UP
PartitionName=short Nodes=localhost State=UP MaxTime=1
"""

BOOT = """\
set -e
mount --bind etc /etc/slurm
hostname localhost
ip link set lo up
# With 127.0.0.1 alone, getaddrinfo concludes that there is no IPv4.
ip address add 127.0.0.2/8 dev lo
mungekey --create --keyfile "$PWD/munge.key"
munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" \\
  --pid-file "$PWD/munge.pid" --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
slurmctld
slurmd -N localhost
touch booted
# Standard input closes when the test process ends, even if it is killed.
read -r _
"""


class Slurm:
    def __init__(self, folder, first_process):
        self.folder, self._first_process = folder, first_process
        self._environment = isolated_environment(folder)

    def inside(self, workdir, *command):
        """The command line that runs `command` on the cluster's login node."""
        enter = ["nsenter", f"--target={self._first_process}", "--mount", "--net", "--uts", "--pid"]
        path = f"PATH={self.folder / 'bin'}:{self._environment['PATH']}"
        return [*enter, "env", f"--chdir={workdir}", "--unset=SLURM_CONF", path, *command]

    def snakemake(self, workdir, *arguments):
        """The shipped profile, but for a shorter wait between checks."""
        sooner = "--slurm-init-seconds-before-status-checks=1"
        return self.inside(workdir, "snakemake", *arguments, "--profile=profiles/slurm", sooner)

    def ask(self, *command):
        line = self.inside(self.folder, *command)
        return subprocess.run(line, env=self._environment, capture_output=True, text=True).stdout

    def job(self, stage):
        """The id of the stage's running job."""
        jobs = self.ask("squeue", "--noheader", "--states=RUNNING", "--format=%k %i").splitlines()
        return dict(line.split() for line in jobs)[f"rule_job.{stage}"]

    def handling_sigterm(self, script):
        """The Python on this cluster that runs `script`, once it has its own SIGTERM handler."""
        for process in psutil.Process(self._first_process).children(recursive=True):
            with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
                if process.cmdline()[1:2] == [script]:
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    caught = int(status.split("SigCgt:")[1].split()[0], 16)
                    return process if caught >> (signal.SIGTERM - 1) & 1 else None
        return None

    def submissions(self):
        """(stage, arguments) for each call of sbatch since this was last asked."""
        calls = []
        for file in sorted((self.folder / "calls").iterdir()):
            arguments = file.read_text().split("\0")
            file.unlink()
            stage = arguments[arguments.index("--comment") + 1].removeprefix("rule_job.")
            calls.append((stage, [word for word in arguments if not word.startswith("--wrap")]))
        return calls


@contextmanager
def private_cluster():
    _require_tools()
    # Not pytest's folder: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="slurm") as name:
        folder = Path(name)
        _write_configuration(folder)
        with (
            (folder / "boot.log").open("w") as log,
            subprocess.Popen(
                [*UNSHARE, "bash", "-c", BOOT],
                cwd=folder,
                env=isolated_environment(folder) | {"SLURM_CONF": "/etc/slurm/slurm.conf"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            ) as boot,
        ):
            wait_for(lambda: (folder / "booted").exists() or boot.poll() is not None)
            assert boot.poll() is None, (folder / "boot.log").read_text()
            cluster = Slurm(folder, psutil.Process(boot.pid).children()[0].pid)
            wait_for(lambda: "idle" in cluster.ask("sinfo", "--noheader"), 60)
            yield cluster


def _require_tools():
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        give_up(f"no {', '.join(missing)}: install slurm-wlm, munge and iproute2")
    if not Path("/etc/slurm").is_dir():
        give_up("this SLURM is not Debian's, and may read its configuration from elsewhere")
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        give_up("a private SLURM needs root, with the right to make namespaces")


def _write_configuration(folder):
    for name in ("etc", "state", "spool", "bin", "calls"):
        (folder / name).mkdir()
    (folder / "etc/slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    (folder / "etc/gres.conf").write_text(f"Name=gpu Type=a100-80gb File={folder}/gpu[0-1]\n")
    for index in range(2):
        (folder / f"gpu{index}").symlink_to("/dev/null")
    spy = folder / "bin/sbatch"
    spy.write_text(
        "#!/bin/bash\n"
        f"""printf '%s\\0' "$@" > {folder}/calls/$(date +%s%N)\n"""
        f'exec {shlex.quote(shutil.which("sbatch"))} "$@"\n'
    )
    spy.chmod(0o755)

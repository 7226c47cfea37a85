# The graph is in dvc.yaml; docs/cluster.md explains this file.
# A stage that may be stale takes three steps: DVC checks it, a job runs it, DVC records it.
import sys

from quietscan.errors import QuietscanError
from quietscan.pipeline.cluster import executor
from quietscan.pipeline.cluster.submit_host import SubmitHost

if not workflow.is_main_process:
    sys.exit("error: jobs run only on this machine, or with --profile profiles/slurm")
try:
    host = SubmitHost(config.get("claims"))
except QuietscanError as error:
    sys.exit(f"error: {error}")
plan = host.plan
executor.install(plan)

onstart:
    host.open(
        on_cluster=workflow.non_local_exec,
        latency_s=workflow.execution_settings.latency_wait,
        gpu_jobs=workflow.global_resources.get("gpu").value,
    )

onsuccess:
    host.leave_report(jobs_failed=False)

onerror:
    host.record_finished()
    if workflow.scheduler.failed:  # and not after Ctrl-C alone
        host.leave_report(jobs_failed=True)

for target, markers in host.targets().items():

    rule:
        name: target
        input: "dvc.yaml", markers

rule:
    name: "dvc.check"
    input: lambda wildcards: list(map(plan.recorded, host.steps[wildcards.stage].after))
    output: plan.order("{stage}")
    message: "Checking {wildcards.stage}"
    localrule: True
    priority: 1
    retries: 0
    threads: 0
    run:
        if not host.check(wildcards.stage):
            workflow.localrules(f"job.{wildcards.stage}")  # not worth a place in the queue

rule:
    name: "dvc.record"
    input: plan.outcome("{stage}")
    output: touch(plan.recorded("{stage}"))
    message: "Recording {wildcards.stage}"
    localrule: True
    priority: 1
    retries: 0
    threads: 0
    run:
        host.record(wildcards.stage)

# On a cluster, the executor starts the same module without this shell command.
for stage, request in plan.requests.items():

    rule:
        name: f"job.{stage}"
        input: plan.order(stage)
        output: plan.outcome(stage)
        params: python=sys.executable
        threads: request.threads
        localrule: request.local
        retries: 2 * stage.startswith("fetch") if request.local else None
        resources: **request.resources()
        shell:
            "test -s {input:q} || exec touch {output:q}; "
            "exec {params.python:q} -m quietscan.pipeline.cluster.job {input:q} {output:q}"

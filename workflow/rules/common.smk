# Every job has an order and a receipt under the results: see runsift/pipeline/tickets.py.
JOBS = build.jobs
ENVIRONMENT = "../../envs/runsift.yaml"

JOB = "{params.job} {output:q} {resources.attempt}"
LOGGED = " 2>&1 | tee {log:q} >&2"
COMMAND = JOB + LOGGED
# If its process dies on the last attempt, the job records that and the build goes on.
SURVIVABLE_COMMAND = f"({JOB} || {JOB} $?)" + LOGGED


wildcard_constraints:
    stamp="[0-9a-f]+",


def this_attempt(wildcards, attempt):
    return attempt


rule judge_build:
    """Fails the build, after all else is done, for a page that failed or under `strict`."""
    input:
        build.needs("verdict/{target}"),
    output:
        JOBS + "/verdict/{target}/{stamp}.done",
    log:
        JOBS + "/verdict/{target}/{stamp}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
    shell:
        COMMAND

# Every job has an order and a receipt under the results: see runsift/pipeline/tickets.py.
pathvars:
    jobs=build.jobs,


ENVIRONMENT = "../../envs/runsift.yaml"

JOB = "{params.job} {output:q} {resources.attempt}"
LOGGED = "2>&1 | tee {log:q} >&2"
COMMAND = f"{JOB} {LOGGED}"
# If its process dies on the last attempt, the job records that and the build goes on.
SURVIVABLE_COMMAND = f"({JOB} || {JOB} $?) {LOGGED}"


wildcard_constraints:
    stamp="[0-9a-f]+",


def this_attempt(wildcards, attempt):
    return attempt

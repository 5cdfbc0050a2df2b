# A job's only declared output is a receipt: see runsift/jobs/receipts.py. In its name, {after} is the stamp
# of the job before it and {stamp} its own, which is new whenever the job is due.
pathvars:
    receipts=build.receipts,


ENVIRONMENT = "../../envs/runsift.yaml"


wildcard_constraints:
    after="[0-9a-f.]+",
    stamp="[0-9a-f]+",


def entry_point(module):
    return "{params.python} -m %s {params.results:q} {output:q} {resources.attempt}" % module


def this_attempt(wildcards, attempt):
    return attempt

rule sift_run:
    """Merges one run's shards, reads its curves and metadata, and diagnoses it."""
    output:
        JOBS + "/run/{run}/{stamp}.done",
    log:
        JOBS + "/run/{run}/{stamp}.log",
    conda:
        ENVIRONMENT
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
        mem_mb=build.run_memory,
        runtime=build.run_minutes,
    shell:
        SURVIVABLE_COMMAND


rule gather_tables:
    """Puts the runs' parts together, ranks the runs and compares them."""
    input:
        build.needs("tables"),
    output:
        JOBS + "/tables/{stamp}.done",
    log:
        JOBS + "/tables/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
    shell:
        COMMAND

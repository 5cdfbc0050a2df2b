rule sift_run:
    """Merges one run's shards, reads its curves and metadata, and diagnoses it."""
    output:
        "<jobs>/run/{run}/{stamp}.done",
    log:
        "<jobs>/run/{run}/{stamp}.log",
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
        mem_mb=build.run_memory,
        runtime=build.run_minutes,
    params:
        job=build.command,
    shell:
        SURVIVABLE_COMMAND


rule sift_batch:
    """Does `sift_run` for one local core's share of the runs, starting Python only once."""
    output:
        "<jobs>/batch/{core}/{stamp}.done",
    log:
        "<jobs>/batch/{core}/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
        mem_mb=build.run_memory,
    params:
        job=build.command,
    shell:
        COMMAND


rule gather_tables:
    """Puts the runs' parts together, ranks the runs and compares them."""
    input:
        build.needs("tables"),
    output:
        "<jobs>/tables/{stamp}.done",
    log:
        "<jobs>/tables/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        attempt=this_attempt,
    params:
        job=build.command,
    shell:
        COMMAND

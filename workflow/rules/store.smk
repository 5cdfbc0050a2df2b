# {run} is a run or, locally, one core's batch of them. On a cluster the group is one submission.


rule sift_run:
    """Merges a run's shards, takes their statistics, and reads its curves and metadata."""
    output:
        "<receipts>/sift_run/{run}/{stamp}.done",
    log:
        "<receipts>/sift_run/{run}/{stamp}.log",
    group:
        build.submission
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
        mem_mb=build.run_memory,
        runtime=build.run_minutes,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.sift_run")


rule flag_anomalies:
    """Works out how a run ended, and runs the detectors."""
    input:
        branch(build.has_news, then="<receipts>/sift_run/{run}/{after}.done"),
    output:
        "<receipts>/flag_anomalies/{run}/{after}.{stamp}.done",
    log:
        "<receipts>/flag_anomalies/{run}/{after}.{stamp}.log",
    group:
        build.submission
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
        mem_mb=build.run_memory,
        runtime=lambda wildcards, attempt: 5 << (attempt - 1),
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.flag_anomalies")


rule gather_tables:
    """Puts the runs' parts together."""
    input:
        build.each_due("flag_anomalies", before="gather_tables"),
    output:
        "<receipts>/gather_tables/{stamp}.done",
    log:
        "<receipts>/gather_tables/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        attempt=this_attempt,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.gather_tables")


rule compare_runs:
    """Ranks the runs, chooses their checkpoints and compares them."""
    input:
        "<receipts>/gather_tables/{after}.done",
    output:
        "<receipts>/compare_runs/{after}.{stamp}.done",
    log:
        "<receipts>/compare_runs/{after}.{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        attempt=this_attempt,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.compare_runs")

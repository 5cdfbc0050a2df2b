rule judge_build:
    """Fails the build, after all else is done, for a page that failed or under `strict`."""
    input:
        "<receipts>/compare_runs/{after}.done",
        build.each_due("render_page", before="judge_build/{target}"),
    output:
        "<receipts>/judge_build/{target}/{after}.{stamp}.done",
    log:
        "<receipts>/judge_build/{target}/{after}.{stamp}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.judge_build")


# These two let a path be a target. The file is written by the rules above, and `update` keeps it.
rule table_file:
    input:
        build.table_file,
    output:
        update("{results}/tables/{table}.parquet"),
    log:
        "{results}/state/targets/{table}.log",
    wildcard_constraints:
        results=build.results,
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "ls {output:q} >{log:q}"


rule page_file:
    input:
        build.page_file,
    output:
        update("{results}/reports/{page}.html"),
    log:
        "{results}/state/targets/{page}.log",
    wildcard_constraints:
        results=build.results,
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "ls {output:q} >{log:q}"

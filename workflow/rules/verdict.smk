rule judge_build:
    """Fails the build, after all else is done, for a page that failed or under `strict`."""
    input:
        build.needs("verdict/{target}"),
    output:
        "<jobs>/verdict/{target}/{stamp}.done",
    log:
        "<jobs>/verdict/{target}/{stamp}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        job=build.command,
    shell:
        COMMAND

checkpoint list_pages:
    """Digests what each page shows, so that only those that changed are rendered."""
    input:
        build.needs("page_list"),
    output:
        JOBS + "/page_list/{stamp}.done",
    log:
        JOBS + "/page_list/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
    shell:
        COMMAND


rule render_page:
    """Executes one notebook and writes its page."""
    output:
        JOBS + "/page/{page}/{stamp}.done",
    log:
        JOBS + "/page/{page}/{stamp}.log",
    conda:
        ENVIRONMENT
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
        mem_mb=lambda wildcards, attempt: 1000 * 2**attempt,
        runtime=lambda wildcards, attempt: 15 * attempt,
    shell:
        SURVIVABLE_COMMAND

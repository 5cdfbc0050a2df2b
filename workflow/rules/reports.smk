checkpoint list_pages:
    """Digests what each page shows, so that only those that changed are rendered."""
    input:
        build.needs("page_list"),
    output:
        "<jobs>/page_list/{stamp}.done",
    log:
        "<jobs>/page_list/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        job=build.command,
    shell:
        COMMAND


rule render_page:
    """Executes one notebook and writes its page."""
    output:
        "<jobs>/page/{page}/{stamp}.done",
    log:
        "<jobs>/page/{page}/{stamp}.log",
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
        mem_mb=lambda wildcards, attempt: 1000 * 2**attempt,
        runtime=lambda wildcards, attempt: 15 * attempt,
    params:
        job=build.command,
    shell:
        SURVIVABLE_COMMAND

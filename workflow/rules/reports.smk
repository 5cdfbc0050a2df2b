rule list_pages:
    """Takes the fingerprint of what each page shows."""
    input:
        "<receipts>/compare_runs/{after}.done",
    output:
        "<receipts>/list_pages/{after}.{stamp}.done",
    log:
        "<receipts>/list_pages/{after}.{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.list_pages")


rule render_page:
    """Executes the notebook of a page, or of each in a batch, if what it shows has changed."""
    input:
        "<receipts>/list_pages/{after}.done",
    output:
        "<receipts>/render_page/{page}/{after}.{stamp}.done",
    log:
        "<receipts>/render_page/{page}/{after}.{stamp}.log",
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
        mem_mb=lambda wildcards, attempt: 1000 * 2**attempt,
        runtime=build.page_minutes,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.render_page")

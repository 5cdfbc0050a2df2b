# Both stay on the submitting host, which has the network and the secrets.


rule send_alerts:
    """Sends one digest of what is new."""
    input:
        "<receipts>/compare_runs/{after}.done",
        build.each_due("render_page", before="send_alerts"),
    output:
        "<receipts>/send_alerts/{after}.{stamp}.done",
    log:
        "<receipts>/send_alerts/{after}.{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.send_alerts")


rule publish_to:
    """Copies the tables to W&B or MLflow."""
    input:
        "<receipts>/compare_runs/{after}.done",
    output:
        "<receipts>/publish_to/{destination}/{after}.{stamp}.done",
    log:
        "<receipts>/publish_to/{destination}/{after}.{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        python=build.python,
        results=build.folder,
    shell:
        entry_point("runsift.jobs.publish_to")

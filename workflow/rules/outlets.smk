# Both stay on the submitting host, which has the network and the secrets.


rule send_alerts:
    input:
        build.needs("alerts"),
    output:
        "<jobs>/alerts/{stamp}.done",
    log:
        "<jobs>/alerts/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        job=build.command,
    shell:
        SURVIVABLE_COMMAND


rule publish_to:
    input:
        build.needs("publish/{destination}"),
    output:
        "<jobs>/publish/{destination}/{stamp}.done",
    log:
        "<jobs>/publish/{destination}/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        attempt=this_attempt,
    params:
        job=build.command,
    shell:
        COMMAND

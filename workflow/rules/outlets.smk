# Both stay on the submitting host, which has the network and the secrets.


rule send_alerts:
    input:
        build.needs("alerts"),
    output:
        JOBS + "/alerts/{stamp}.done",
    log:
        JOBS + "/alerts/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
    shell:
        SURVIVABLE_COMMAND


rule publish_to:
    input:
        build.needs("publish/{destination}"),
    output:
        JOBS + "/publish/{destination}/{stamp}.done",
    log:
        JOBS + "/publish/{destination}/{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=build.command,
    resources:
        attempt=this_attempt,
    shell:
        COMMAND

# Any scheduler that has a file in schedulers/. The rules set memory and time; see docs/clusters.md.
executor: cluster-generic
cluster-generic-submit-cmd: submit
cluster-generic-status-cmd: status
cluster-generic-cancel-cmd: cancel
jobs: 50
local-cores: 2
retries: 2
keep-going: true
# How long a file that a node wrote may take to show on the submitting host.
latency-wait: 90
max-status-checks-per-second: 2

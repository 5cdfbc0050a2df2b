submit_job() {
    sbatch --parsable --job-name=runsift --output="$log" \
        --cpus-per-task="$threads" --mem="${mem_mb}M" --time="$minutes" $options "$script" | cut -d';' -f1
}

job_status() {
    case $(squeue --noheader --states=all --format='state=%T' --jobs="$1" 2>&1 && echo answered) in
        *state=COMPLETED* | *"Invalid job id"* | answered) echo success ;;
        *state=FAILED* | *state=CANCELLED* | *state=TIMEOUT* | *state=OUT_OF_MEMORY*) echo failed ;;
        *state=NODE_FAIL* | *state=BOOT_FAIL* | *state=DEADLINE* | *state=PREEMPTED*) echo failed ;;
        *) echo running ;;
    esac
}

cancel_jobs() { scancel "$@"; }

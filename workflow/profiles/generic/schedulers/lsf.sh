submit_job() {
    bsub -J runsift -o "$log" -n "$threads" -W "$minutes" \
        -M "${mem_mb}MB" -R "span[hosts=1] rusage[mem=${mem_mb}MB]" $options <"$script" |
        sed -n 's/^Job <\([0-9]*\)>.*/\1/p'
}

job_status() {
    case $(bjobs -noheader -o stat "$1" 2>&1) in
        DONE* | *"is not found"*) echo success ;;
        EXIT* | ZOMBI*) echo failed ;;
        *) echo running ;;
    esac
}

cancel_jobs() { bkill "$@"; }

# PBS Professional and OpenPBS.

submit_job() {
    # Not -V: qstat shows a job's variables to other users, and yours may hold alert addresses.
    qsub -N runsift -j oe -o "$log" -v PATH \
        -l "select=1:ncpus=$threads:mem=${mem_mb}mb" -l "walltime=$((minutes * 60))" $options "$script"
}

job_status() {
    answer=$(qstat -f "$1" 2>&1)
    case $answer in *"Job has finished"*) answer=$(qstat -x -f "$1" 2>&1) ;; esac
    case $answer in
        *"Exit_status = 0"* | *"Unknown Job Id"*) echo success ;;
        *"job_state = F"*) echo failed ;;
        *) echo running ;;
    esac
}

cancel_jobs() { qdel "$@"; }

# Loads the functions submit_job, job_status and cancel_jobs for this cluster's scheduler.
# RUNSIFT_SCHEDULER is the name of a file in schedulers/, or the absolute path of your own.

has() { command -v "$1" >/dev/null; }

if [ -z "${RUNSIFT_SCHEDULER:-}" ]; then
    # SLURM first: it ships imitations of qsub and bsub.
    if has sbatch; then
        RUNSIFT_SCHEDULER=slurm
    elif has bsub; then
        RUNSIFT_SCHEDULER=lsf
    elif has qsub && has pbsnodes; then
        RUNSIFT_SCHEDULER=pbs
    fi
fi
case ${RUNSIFT_SCHEDULER:-} in
    /*) functions=$RUNSIFT_SCHEDULER ;;
    *) functions=$(dirname "$0")/schedulers/${RUNSIFT_SCHEDULER:-}.sh ;;
esac
if [ ! -f "$functions" ]; then
    echo "No scheduler found. Set RUNSIFT_SCHEDULER to slurm, pbs, lsf or the absolute path of your own file." >&2
    exit 1
fi
. "$functions"

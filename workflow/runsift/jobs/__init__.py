"""The entry point of each rule: `python -m runsift.jobs.<rule> RESULTS RECEIPT ATTEMPT`.

Each imports its stages inside its function, because the work is done in a forked process.
"""

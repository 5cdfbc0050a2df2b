# runsift's settings. docs/settings.md lists them all; a misspelt key is refused with a suggestion.

# The folder of training logs, or a list of folders. They are only read.
logs: []

# Where the store, tables and reports go.
results: results

# The run that the others are compared with: its id or its folder's name. By default, a healthy one.
# baseline: "2026-01-31_09-30-00"

# Runs to leave out, by id or folder.
# exclude: ["debug*"]

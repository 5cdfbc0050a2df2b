"""Per-channel statistics, histograms and worst samples of merged evaluations."""

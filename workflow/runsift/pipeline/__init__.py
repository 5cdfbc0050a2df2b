"""What Snakemake plans and runs: which jobs a build needs, and the jobs themselves."""

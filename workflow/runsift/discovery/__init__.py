"""Finding runs under the log roots, listing their files and naming them."""

"""What CSV and JSON rows share: telling curves from data, and turning named cells into points."""

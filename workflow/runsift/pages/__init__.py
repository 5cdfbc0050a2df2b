"""The report: which pages exist, how a notebook becomes one, and the sections that notebooks lay out."""

"""The two papers' experiments, and the study behind the defaults. docs/papers.md has the results."""

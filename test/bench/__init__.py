"""Measures the extension beside its peers, on private servers. See docs/performance.md."""

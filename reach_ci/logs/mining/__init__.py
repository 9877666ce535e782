"""Group lines into clusters. Users know a cluster by its text, which reports call a template."""

"""A user's files and machines: readers, fitting to tests, journals, logs, sweeps and the wire."""

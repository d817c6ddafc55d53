from hybridlab.simulation.metrics import deviation, equivalent_delay, tracking  # noqa: F401

from hybridlab.simulation.metrics import frequency_response  # noqa: F401

"""Active learning: inputs, candidates, Eq. 9 and its loop, the classifier, and fragility."""

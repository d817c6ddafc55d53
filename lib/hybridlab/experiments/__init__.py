"""The papers' tests and ground motions, assembled from the methods."""

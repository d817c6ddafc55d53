"""Substructures over TCP, as OpenSees and OpenFresco exchange them."""

"""Models of dampers, behind one interface."""

"""Emulators of the laboratories: the plate, the dampers, an actuator and sensors."""

"""Accelerograms: users' files, the archives' formats and the bundled catalogue."""

"""Read pixels and calibration."""

"""Classify cells."""

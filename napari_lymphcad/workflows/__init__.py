"""Whole jobs: slide in, case updated."""

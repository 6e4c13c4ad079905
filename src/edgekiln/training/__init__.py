"""Fits a network. It reports through callbacks, and knows no tracker or runner."""

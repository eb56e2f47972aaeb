"""Credentials and HTTP requests."""

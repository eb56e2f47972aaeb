"""All communication with the API server. The scheduler gets models, never raw JSON."""

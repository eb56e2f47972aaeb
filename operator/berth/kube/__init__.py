"""All that speaks to the API server. Raw JSON stops here."""

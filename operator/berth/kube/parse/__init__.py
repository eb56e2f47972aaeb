"""Parse raw JSON into model values. A malformed object is returned with its `problem` set."""

"""From raw JSON, in any dialect, to model values. A malformed object carries its own problem."""

"""Who has which room, derived from the observed objects and the few holds in flight."""

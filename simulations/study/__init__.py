"""Parameter-grid studies."""

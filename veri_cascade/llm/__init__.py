"""Models: endpoints through DSPy, the local model, recordings, and reading replies."""

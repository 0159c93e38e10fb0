"""Running strategies on tasks: one task, a suite, or a suite on a cluster."""

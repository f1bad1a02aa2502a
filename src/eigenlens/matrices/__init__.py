"""Matrix implementations, one module per data container, behind the protocol that the solvers use."""

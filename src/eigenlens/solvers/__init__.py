"""The solvers for the principal axes, and the planner that chooses among them."""

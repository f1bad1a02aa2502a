"""From a data source and its settings to a `FitResult`. Start at `analysis.run_analysis`."""

"""Quality control statistics: outliers, control limits, neighbours and associations with annotations."""

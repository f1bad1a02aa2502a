"""Elements shared by several charts: points, arrows, labels and colours."""

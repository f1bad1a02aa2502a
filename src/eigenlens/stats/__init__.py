"""Statistical methods, one per module: functions on arrays, with no labels and no output."""

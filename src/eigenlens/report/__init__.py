"""Reports: sections that yield format-independent blocks, and a renderer for each output format."""

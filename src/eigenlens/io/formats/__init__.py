"""One module for each file format. `registry.FORMAT_READERS` lists them."""

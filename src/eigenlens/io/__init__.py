"""Read files, data frames and streams into tables of samples x variables."""

"""Model files and migrations of stored data. This file imports nothing, since the engine imports it."""

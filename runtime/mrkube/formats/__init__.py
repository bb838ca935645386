"""Files as records, and pairs as files."""

"""Tables of predictions that were made elsewhere."""

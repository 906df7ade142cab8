"""The verdict on held-out predictions that were made elsewhere."""

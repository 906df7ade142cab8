"""Several models on the same subsets and test rows: which is really better, and what choosing costs."""

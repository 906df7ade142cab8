"""From cells to typed columns: numbers, dates and categories."""

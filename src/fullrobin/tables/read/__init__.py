"""From bytes or frames to a Source: named columns of cells."""

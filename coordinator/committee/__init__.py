"""Committees by resampling: plans, error estimates, fusers and intervals."""

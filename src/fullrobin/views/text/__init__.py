"""Findings in sentences. The terminal prints them, and the pages quote them."""

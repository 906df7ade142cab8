"""The two papers' experiments, each with its report: the complete round robin, and the committee study."""

"""Places to train, behind one interface."""

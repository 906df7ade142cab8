"""One lifecycle for every job: its folder, identity, store and driver."""

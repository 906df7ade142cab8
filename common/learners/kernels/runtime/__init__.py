"""What every kernel needs: the words it is written in, its compiler and cache, and a way to call it."""

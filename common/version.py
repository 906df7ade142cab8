"""The release's number, which stores and workers record."""

VERSION = "0.1.0"

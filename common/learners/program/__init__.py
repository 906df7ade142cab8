"""A learner that is a program in any language."""

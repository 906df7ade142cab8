"""Deciding what to train, getting it trained, keeping the outcomes and drawing conclusions."""

"""Deliver to a merge request. What was said is known from the comments themselves, so there is no outbox."""

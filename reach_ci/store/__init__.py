"""What runs leave behind: history, checkpoints and the outbox."""

"""From one Markdown report to messages in a chat service's own markup and size."""

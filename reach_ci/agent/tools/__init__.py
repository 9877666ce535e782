"""The tools that come with the agent. Each only reads, unless a grant says otherwise."""

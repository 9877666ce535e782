"""Where changes come from and where reviews go: git, GitLab and GitHub."""

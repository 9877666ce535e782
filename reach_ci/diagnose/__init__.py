"""Why a CI job failed: from its raw log to an excerpt, the names in it, and a report."""

from tests.fakes.postgres import database_url, postgres  # noqa: F401

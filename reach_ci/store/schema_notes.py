STATEMENTS: tuple[str, ...] = (
    """CREATE TABLE note (
        book TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL, saved DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (book, name))""",
)

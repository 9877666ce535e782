"""Everything callable is a `Tool`, and every call goes through `invoke`."""

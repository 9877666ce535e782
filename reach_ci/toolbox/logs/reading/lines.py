"""From pieces of a stream to blocks of whole lines."""

BLOCK = 1024 * 1024
LONGEST_LINE = 64 * 1024


def whole_lines(data: bytes, *, mid_line: bool, is_last: bool) -> tuple[bytes, int, bool]:
    """The lines to pass on, how many bytes they use up, and whether that stops inside a line.

    A line that `data` does not finish is left for later, unless it `is_last` or is too long to wait for.
    """
    start = data.find(b"\n") + 1 if mid_line else 0
    if mid_line and not start:
        return b"", len(data), True
    end = max(data.rfind(b"\n") + 1, start)
    # A writer that was truncated under leaves a hole of NUL bytes.
    lines, rest = data[start:end].replace(b"\0", b""), data[end:].lstrip(b"\0")
    if rest and (is_last or len(rest) > LONGEST_LINE):
        return lines + rest[:LONGEST_LINE].replace(b"\0", b"") + b"\n", len(data), True
    return lines, len(data) - len(rest), False

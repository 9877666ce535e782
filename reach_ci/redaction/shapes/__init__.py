"""The few shapes that text takes around a credential. Each module has `find(scan)`, and a table for the particulars.

Each search starts from a literal, and its patterns are compiled only once that occurs, which keeps start-up and
ordinary text cheap. What follows the literal is bounded or is never read twice, so time is linear in the text.
"""

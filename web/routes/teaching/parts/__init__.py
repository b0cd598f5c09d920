"""The parts of a mentor's page.

Each module has its `ORDER` on the page and `read(call, conn)`. Its template, teaching/parts/NAME.html, gets
the result as `part`, and an empty result leaves it out.
"""

"""Questions: a family's pages and API, the mailed link, and the asker's."""

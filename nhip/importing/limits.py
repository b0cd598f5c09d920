"""How much one import may hold. Beyond these it is refused before anything is written."""

MB = 1024 * 1024

FILE_BYTES = 1024 * MB
PARSED_FILE_BYTES = 200 * MB
"""A workbook, which is held whole while it is parsed."""
UPLOAD_BYTES = 50 * MB
ZIP_BYTES = 100 * MB
"""Of a zip, and of the files that are read from it, which are held in memory."""
LISTS_IN_A_ZIP = 1_000
WORKBOOK_BYTES = 200 * MB
"""Unpacked. A workbook's strings are all held in memory, unlike a CSV file's."""
WORKBOOK_PACKING = 200
"""Unpacked size over packed. A list packs about tenfold, and only a cell repeated endlessly so well."""
WORKBOOK_CELLS = 5_000_000
MERGED_RANGES = 100_000
EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
COLUMNS = 1_000

ROW_CHARS = 100_000
ROWS_ABOVE_HEADER = 30
WORDS_IN_A_COLUMN = 40

"""From a file as it was saved to clean bars: tables, columns, dates, numbers, cleaning."""

"""Result rows: made from an answer or read from a file, and written to one."""

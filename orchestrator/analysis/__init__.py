"""What result rows say. Rows in, figures out: no store, no file and no drawing."""

"""Reading and writing files. Importing this package imports no numerical library."""

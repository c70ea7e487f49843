"""Reading users' files and tables, and writing ours."""

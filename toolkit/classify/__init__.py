"""What kind of job a log shows, and what is slow in it."""

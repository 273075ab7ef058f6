"""The tuning loop, confirmation, and the store on disk."""

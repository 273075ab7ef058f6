"""The two papers' experiments on our recordings, their published numbers, and each claim's verdict."""

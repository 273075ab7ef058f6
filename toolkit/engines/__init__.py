"""Spark, MapReduce and replay, behind one interface that returns a `Run`."""

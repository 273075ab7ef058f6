"""The bundled jobs, their data and their checks."""

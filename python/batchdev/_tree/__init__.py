"""The jobs on trees."""

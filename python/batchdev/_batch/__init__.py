"""Batches that users write. batch.py has the class; the rest builds, maps and reads its ops."""

"""Timing the jobs on a real tree, against the best that a user could pick instead."""

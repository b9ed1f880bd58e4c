"""Measuring the bulk jobs. This also runs in guests, so it imports as little as it can."""

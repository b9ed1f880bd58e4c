"""The benchmark that `make bench` runs. docs/performance.md describes the method.

script.py writes the orders, places.py has them carried out natively or in a guest by runner/ (C),
jobs/ (Python, on made-up files) and real/ (on a real tree). rows.py checks and summarises what
those print, and the rest reports on it.
"""

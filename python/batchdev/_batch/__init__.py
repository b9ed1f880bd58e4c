"""Batches that users write.

batch.py     the Batch class
builder.py   adding ops, and keeping them within their buffers
calls.py     what each kind of op takes and gives; decode.py makes its result
op.py        an op and its results; operands.py has the other kinds of argument
maps.py      running a batch over columns; table.py holds a map's memory
events.py    audit events
leaks.py     the warning of a jump over a close
"""

"""The jobs on lists of files or sockets."""

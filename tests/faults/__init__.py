"""Fail each system call of each job in turn, and check that nothing is lost or left out.

    python -m tests.faults JOB [SEED]

A job first runs undisturbed, which lists its calls and must agree with the plain loop. Then it
runs once more, in a child under ptrace, for each way in which each of those calls can fail.
With threads, the seed chooses one way for each call, unless it is "all". It also makes the files.

    jobs.py     the jobs; a new one is one entry
    files.py    the files that they work on, and who may open them
    calls.py    what each system call can answer
    trial.py    one run with one fault, through tracer.c
    checks.py   what must hold afterwards

A tracer closes the driver's gate, so this runs on the emulator. test_driver.py has the driver.
"""

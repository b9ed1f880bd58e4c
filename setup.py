"""What pyproject.toml can't say: the cffi extension, and its abi3 wheel."""

import sysconfig

from setuptools import setup

FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    cffi_modules=["python/build_extension.py:builder"],
    options={
        "bdist_wheel": {} if FREE_THREADED else {"py_limited_api": "cp310"},
        "build": {"build_base": "build/setuptools"},
    },
)

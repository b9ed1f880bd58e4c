"""What pyproject.toml can't say: the cffi extension, and its abi3 wheel."""

from setuptools import setup

setup(
    cffi_modules=["python/build_extension.py:builder"],
    options={
        "bdist_wheel": {"py_limited_api": "cp310"},
        "build": {"build_base": "build/setuptools"},
    },
)

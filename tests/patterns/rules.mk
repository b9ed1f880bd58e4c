.PHONY: test-gitignore

SLOW_CHECKS += test-gitignore

test-gitignore: python | needs-test ## Compare gitignore=True with git on random repositories [REPOSITORIES=5000] [SEED=n]
	REPOSITORIES=$(or $(REPOSITORIES),5000) $(PYTHON) $(PYTEST) -q tests/patterns/test_random_repositories.py

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check format setup clean

demo: setup  # make demo ARGS='"pick up the green ball" --viewer'
	@$(BIN)/spatio demo $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

setup:
	@$(PYTHON) scripts/bootstrap.py

clean:
	rm -rf .venv .tools

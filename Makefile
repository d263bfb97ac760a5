PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-ros bench-ros check format setup clean

demo: setup  # make demo ARGS='"pick up the green ball" --viewer'
	@$(BIN)/spatio demo $(ARGS)

test: setup
	$(BIN)/pytest --ignore tests/ros $(ARGS)
	@$(MAKE) --no-print-directory test-ros

test-ros: setup
	@$(PYTHON) scripts/bootstrap.py --ros
	scripts/with-ros.sh -m pytest tests/ros $(ARGS)

bench-ros: setup  # make bench-ros ARGS=place, or memory
	@$(PYTHON) scripts/bootstrap.py --ros
	@scripts/with-ros.sh tests/ros/benchmark.py $(ARGS)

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
	rm -rf .venv .venv-ros .tools

PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, each process spends ten seconds compiling torch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo figures test test-thorough test-install test-ros test-metaworld bench-ros check format setup setup-dev setup-metaworld setup-libero test-libero clean

demo: setup  # make demo ARGS='"pick up the green ball" --viewer'
	@$(BIN)/spatio demo $(ARGS)

figures: setup setup-libero  # make figures FRAMES=frames.jsonl LIBRARY=objects SENTENCES=sentences.jsonl
	@scripts/figures.sh

test: setup-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/ros -n 2 --dist loadfile -m "not thorough" $(ARGS)
	@$(MAKE) --no-print-directory test-ros MARKS="not thorough"

test-thorough: setup-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/ros -m thorough $(ARGS)
	@$(MAKE) --no-print-directory test-ros MARKS=thorough

test-install: setup
	scripts/check-install.sh

test-ros: setup-dev
	@$(PYTHON) scripts/bootstrap.py --ros
	scripts/with-ros.sh -m pytest tests/ros -m "$(MARKS)" $(ARGS)

test-metaworld: setup-metaworld
	.venv-metaworld/bin/pytest tests/learned/test_metaworld.py $(ARGS)

test-libero: setup-libero
	.venv-libero/bin/pytest tests/sim/test_libero.py $(ARGS)

bench-ros: setup  # make bench-ros ARGS=place, or memory
	@$(PYTHON) scripts/bootstrap.py --ros
	@scripts/with-ros.sh tests/ros/benchmark.py $(ARGS)

check: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

setup:
	@$(PYTHON) scripts/bootstrap.py

setup-dev:
	@$(PYTHON) scripts/bootstrap.py --dev

setup-metaworld:
	@$(PYTHON) scripts/bootstrap.py --metaworld

setup-libero:
	@$(PYTHON) scripts/bootstrap.py --libero

clean:
	rm -rf .venv .venv-ros .venv-metaworld .venv-libero .tools

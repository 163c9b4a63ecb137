# Each target sets up what it needs under .env/, and uses a sourced ROS 2 if there is one.

DEVELOP := EXTRAS="test lint" tools/with-ros
ESLINT := eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0
PYTEST_ARGS ?=
# The nodes' tests mostly wait, so more workers than cores still pay.
WORKERS ?= 4
PYTEST := OMP_NUM_THREADS=1 python -m pytest -p xdist -n $(WORKERS) --dist worksteal

# ROS installs pytest plugins that only work with the pytest of their own day.
export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1

.PHONY: help demo quick test lint lint-page test-oldest test-install docs clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

demo: ## Survey, fit and localize in the simulated building, with the real nodes
	@tools/with-ros python scripts/demo

quick: lint ## Run the checkers and the tests of the localizer's core, for use while editing
	$(DEVELOP) env $(PYTEST) test/core test/models test/tracking $(PYTEST_ARGS)

test: lint ## Run the checkers and all tests, with nodes talking over DDS
	SSP_REQUIRE_ROS=1 $(DEVELOP) env $(PYTEST) $(PYTEST_ARGS)

lint: ## Run ruff, mypy and the import rules
	$(DEVELOP) sh -ec 'for tool in "ruff check" "ruff format --check" mypy; do python -m $$tool; done; lint-imports'

lint-page: ## Run ESLint on the page's JavaScript; this needs Node.js
	mkdir -p .env/eslint && touch .env/COLCON_IGNORE
	npm install --silent --prefix .env/eslint --prefer-offline --ignore-scripts $(ESLINT)
	NODE_PATH=.env/eslint/node_modules .env/eslint/node_modules/.bin/eslint \
		--config tools/eslint.config.cjs ssp_localization/web/static

test-oldest: ## Run the tests that need no ROS or browser on Python 3.10, NumPy 1.21 and SciPy 1.8
	tools/with-oldest env $(PYTEST) --ignore test/ros --ignore test/web/test_browser.py $(PYTEST_ARGS)

test-install: ## Install from a wheel and from a git URL, and run the main job there
	$(DEVELOP) python -m pytest test/release/check_install.py

docs: ## Write docs/settings.md from the settings classes
	$(DEVELOP) python -m tools.settings_page

clean: ## Remove the environments and what colcon built
	rm -rf .env build install log

# make bench. ARGS names sections and options: see docs/performance.md, or make bench ARGS=--help.

developer_goals += bench

bench: needs-bench
	@$(harness_python) -m bench $(ARGS)

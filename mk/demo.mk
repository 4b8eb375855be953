# Trying the extension on a throwaway server.

developer_goals += demo psql

demo: needs-demo
	@$(harness_python) scripts/demo.py

psql: needs-demo
	@$(with_server) psql $(ARGS)

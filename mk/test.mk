# make test, and each of its parts. ARGS goes to the part's runner, and FILES picks its files.

# Each folder of pytest files has a goal, such as test-faults, and test-servers runs them all.
server_suites = $(filter-out ecosystem,$(sort $(notdir $(patsubst %/,%,$(dir \
    $(wildcard test/*/test_*.py))))))

developer_goals += test test-sanitizers test-regress test-pgtap test-servers test-ecosystem \
    test-slow $(server_suites:%=test-%)

test: needs-test
	$(parallel_make) test-unit test-regress test-pgtap
	$(MAKE) test-servers ARGS="-m 'not slow'"

test-sanitizers: needs-test
	$(parallel_make) test-asan test-tsan

test-regress: needs-test
	@mkdir -p build/regress
	$(with_server) --stock make -C build/regress -f $(CURDIR)/Makefile installcheck \
	    PG_CONFIG=$(PG_CONFIG) $(if $(FILES),REGRESS='$(basename $(notdir $(FILES)))') \
	    || { cat build/regress/regression.diffs; exit 1; }

# The files that ask whether there is an extension also run against the plain SQL edition.
pgtap_files = $(or $(FILES),$(wildcard test/pgtap/*.sql))
plain_pgtap_files = $(shell grep -l '^.if :extension' $(pgtap_files))

test-pgtap: needs-test
	$(with_server) --extension pgtap pg_prove $(ARGS) $(pgtap_files)
	$(if $(plain_pgtap_files),$(with_server) --plain --extension pgtap \
	    pg_prove $(ARGS) $(plain_pgtap_files))

# These tests mostly wait, so more of them run at once than there are processors.
test-servers $(server_suites:%=test-%): test-%: needs-test
	$(harness_python) -m pytest --numprocesses=$$((3 * $(JOBS))) --maxprocesses=16 \
	    $(ARGS) $(or $(FILES),test$(if $(filter-out servers,$*),/$*))

test-ecosystem: needs-ecosystem
	$(harness_python) -m pytest --numprocesses=$(JOBS) $(ARGS) $(or $(FILES),test/ecosystem)
	$(if $(FILES)$(ARGS),,$(MAKE) test-slow)

# Several of the slow tests install the libraries, so those are built first.
test-slow: needs-ecosystem
	$(parallel_make) test-sim lib
	$(MAKE) test-servers ARGS='-m slow'

# What the developer's goals share. Each other file here holds one topic, and adds its goals to
# developer_goals: those work without PGXS, and write only under build/.

JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
# Debian's python3-* packages are for this one, whatever else is on the PATH.
PYTHON := $(firstword $(wildcard /usr/bin/python3) python3)

parallel_make = +$(MAKE) --no-print-directory --jobs=$(JOBS) --output-sync=target
harness_python = PG_CONFIG=$(PG_CONFIG) PYTHONPATH=$(CURDIR)/test $(PYTHON)
with_server = $(harness_python) -m harness

# A prerequisite needs-<name> installs the packages that dependencies.txt lists for that name.
needs-%:
	@PG_CONFIG=$(PG_CONFIG) scripts/install-dependencies $*

# $(eval $(call variant,name,flags[,needs])) compiles any X.cpp to build/<name>/X.o with those flags.
# Variants are for tests, so the core's assertions are on in each.
define variant
build/$(1)/%.o: %.cpp | needs-$(or $(3),test)
	@mkdir -p $$(@D)
	$$(CXX) $$(project_cxxflags) -DSNOWFLAKE_ASSERTIONS -Isrc -Itest -MMD -MP $(2) -c -o $$@ $$<

-include $(shell find build/$(1) -name '*.d' 2>/dev/null)
endef

# $(call objects,variant,sources)
objects = $(patsubst %.cpp,build/$(1)/%.o,$(2))

.SECONDEXPANSION:

# As in "make clean test".
$(filter $(pgxs_goals),$(MAKECMDGOALS)):
	$(MAKE) $@

include $(filter-out %/developer.mk,$(sort $(wildcard mk/*.mk)))

.PHONY: $(developer_goals) $(filter $(pgxs_goals),$(MAKECMDGOALS))

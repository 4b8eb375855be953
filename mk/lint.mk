# make lint and make format, on the whole tree or on FILES. Another language adds to lint_goals.

lint_goals += lint-includes lint-format lint-shell lint-python lint-cpp
developer_goals += lint format $(lint_goals)

tree_files := $(or $(FILES),$(patsubst ./%,%,$(shell find . \
    \( -name .git -o -name build -o -name node_modules \) -prune -o -type f -print | sort)))
cpp_files = $(filter %.cpp %.hpp %.c %.h,$(tree_files))
python_files = $(filter %.py,$(tree_files))
typed_python_files = $(filter test/harness/% test/bench/% scripts/%,$(python_files))
shell_files = $(shell grep -lE '^$(hash)!.*\<(ba)?sh$$' /dev/null $(filter-out %.md,$(tree_files)))
hash := \#

# $(call on,files,command) runs the command only if there are any.
on = $(if $(1),@echo '$(2)'; $(2) $(1))

lint: needs-lint
	$(parallel_make) --keep-going $(lint_goals)

format: needs-lint
	$(call on,$(cpp_files),clang-format -i)
	$(call on,$(python_files),black --quiet)

lint-includes: needs-lint
	$(PYTHON) scripts/check_includes.py

lint-format: needs-lint
	$(call on,$(cpp_files),clang-format --dry-run --Werror)
	$(call on,$(python_files),black --quiet --check --diff)

lint-shell: needs-lint
	$(call on,$(shell_files),shellcheck)

lint-python: needs-lint
	$(call on,$(python_files),flake8)
	$(call on,$(typed_python_files),mypy)

lint-cpp: $(patsubst %.cpp,build/lint/%.passed,$(filter %.cpp,$(cpp_files)))

lint_cxxflags += -DSNOWFLAKE_VERSION='"$(EXTVERSION)"'
lint_cxxflags += $(project_cxxflags) -Werror -Isrc -Itest -D_GNU_SOURCE \
    -isystem $(shell $(PG_CONFIG) --includedir-server) -isystem $(shell $(PG_CONFIG) --includedir)

# How far the static analyzer follows each function. Its own default, 225000, takes three times as long.
ANALYZER_NODES ?= 25000

# A file that has passed is checked again only when it or one of its headers changes.
build/lint/%.passed: %.cpp $(wildcard .clang-tidy test/.clang-tidy) | needs-lint
	@mkdir -p $(@D)
	@echo 'clang-tidy $<'
	@$(CXX) $(lint_cxxflags) -fsyntax-only -MMD -MP -MT $@ -MF $(@:.passed=.d) $<
	@clang-tidy --quiet $< -- $(lint_cxxflags) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@touch $@

-include $(shell find build/lint -name '*.d' 2>/dev/null)

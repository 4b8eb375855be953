# The extension, built with PGXS. The goals for developers (demo, test, lint...) are in mk/.

source_dir := $(dir $(firstword $(MAKEFILE_LIST)))
sources = $(patsubst $(source_dir)%,%,$(sort $(wildcard $(addprefix $(source_dir),$(1)))))

EXTENSION = snowflake
EXTVERSION := $(shell sed -n 's/^   "version": "\(.*\)",$$/\1/p' $(source_dir)META.json)

MODULE_big = snowflake
OBJS = $(patsubst %.cpp,%.o,$(call sources,src/core/*/*.cpp src/*.cpp src/pg/*/*.cpp \
    src/adopt/*/*.cpp))
SHLIB_LINK = $(extension_link)
old_versions = $(notdir $(call sources,src/sql/upgrade/*))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql $(old_versions:%=$(EXTENSION)--%--$(EXTVERSION).sql)
DATA_built += $(EXTENSION)-plain.sql
REGRESS = $(basename $(notdir $(call sources,sql/*.sql)))
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CONFIG ?= pg_config
project_cxxflags = -std=c++20 -Wall -Wextra

include $(source_dir)src/system.mk
include $(source_dir)src/stores/stores.mk

# A developer's goal installs what it needs, so it must not need PGXS to be there already. And PGXS
# has goals of its own that must not meet ours, such as install-lib. So make reads one or the other.
pgxs_goals = all install installdirs uninstall installcheck check %clean src/% $(EXTENSION)% pg_%
ifneq ($(filter-out $(pgxs_goals),$(MAKECMDGOALS)),)
include mk/developer.mk
else

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs))
ifeq ($(PGXS),)
$(error PGXS was not found: set PG_CONFIG, or on Debian run "make needs-build")
endif

# pgEdge's extension of the same name has the same files, and only its control file fixes a schema.
installed_control = $(DESTDIR)$(shell $(PG_CONFIG) --sharedir)/extension/$(EXTENSION).control
ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
ifneq ($(shell grep -s '^schema *=' '$(installed_control)'),)
$(error $(installed_control) belongs to pgEdge's extension of the same name: see docs/migrating.md)
endif
endif

# PGXS would build bitcode without our flags, and the JIT has nothing to gain from it.
override with_llvm = no
include $(PGXS)

# Out of tree, take only sources from the tree: objects there may be for another server version.
srcdir := $(srcdir)
override VPATH =
vpath %.cpp $(srcdir)
vpath %.control $(srcdir)

$(shlib): $(call exports_of,pg)

# The folders are listed too, because a folder's time changes when a file leaves it.
sql_sources := $(srcdir)/scripts/build-sql \
    $(shell find $(srcdir)/src/sql $(srcdir)/src/adopt -type d -o -name '*.sql')

$(EXTENSION)--$(EXTVERSION).sql: $(sql_sources)
	$< >$@

$(EXTENSION)--%--$(EXTVERSION).sql: $(sql_sources)
	$< $* >$@

$(EXTENSION)-plain.sql: $(srcdir)/src/plain/snowflake.sql
	cp $< $@

.DELETE_ON_ERROR:

own_flags = $(project_cxxflags) -fPIC -fvisibility=hidden -MMD -MP -I$(srcdir)/src

# The core is built without PostgreSQL's include path, so it cannot come to depend on it.
$(filter src/core/%,$(OBJS)): %.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) -c -o $@ $<

$(filter-out src/core/%,$(OBJS)): %.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) -isystem $(includedir_server) $(CPPFLAGS) -c -o $@ $<

-include $(OBJS:.o=.d)

include $(srcdir)/src/stores/libraries.mk
include $(srcdir)/src/cli/program.mk

endif

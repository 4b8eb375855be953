EXTENSION = snowflake
EXTVERSION = 0.1.0

source_dir := $(dir $(firstword $(MAKEFILE_LIST)))
sources = $(patsubst $(source_dir)%,%,$(sort $(wildcard $(addprefix $(source_dir),$(1)))))

MODULE_big = snowflake
OBJS = $(patsubst %.cpp,%.o,$(call sources,src/core/*.cpp src/pg/*.cpp))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql
SHLIB_LINK = -lstdc++

# PGXS would build bitcode without our flags, and the JIT has nothing to gain from it.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(DATA_built): $(call sources,src/sql/*.sql)
	cat $^ >$@

own_flags = -std=c++20 -fPIC -fvisibility=hidden -Wall -Wextra -MMD -MP -I$(srcdir)/src

# The core is built without PostgreSQL's include path, so it cannot come to depend on it.
src/core/%.o: src/core/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) -c -o $@ $<

src/pg/%.o: src/pg/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) -isystem $(includedir_server) $(CPPFLAGS) -c -o $@ $<

-include $(OBJS:.o=.d)

# The library for C++ applications, which needs no PostgreSQL. Like make and make install, these
# goals install no package. They honour CXX, CXXFLAGS, CPPFLAGS, PREFIX, LIBDIR and DESTDIR.

developer_goals += lib install-lib uninstall-lib bench-lib

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CXXFLAGS ?= -O2

lib_sources = $(wildcard src/core/*/*.cpp src/stores/common/*.cpp) \
    $(filter-out src/lib/with_%,$(wildcard src/lib/*.cpp))
lib_store_sources = $(filter-out %/module.cpp,$(wildcard src/stores/$(1)/*.cpp)) src/lib/with_$(1).cpp
lib_stores := $(find_stores)
lib_names := snowflake $(lib_stores:%=snowflake-%)

build/lib/src/stores/postgres/%.o: override CPPFLAGS += $(postgres_cppflags)
build/lib/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(project_cxxflags) $(CXXFLAGS) $(CPPFLAGS) -fPIC -Isrc -Itest -MMD -MP -c -o $@ $<

-include $(shell find build/lib -name '*.d' 2>/dev/null)

build/lib/libsnowflake.a: $(call objects,lib,$(lib_sources))
$(foreach store,$(stores),$(eval \
    build/lib/libsnowflake-$(store).a: $(call objects,lib,$(call lib_store_sources,$(store)))))
build/lib/%.a:
	$(RM) $@ && $(AR) rcs $@ $^

lib: $(lib_names:%=build/lib/lib%.a)
	@$(foreach store,$(filter-out $(lib_stores),$(stores)),echo 'Not building \
	    libsnowflake-$(store).a. It takes the headers of $($(store)_needs).';)

install-lib: lib
	install -d '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/pkgconfig'
	install -m 644 src/lib/snowflake.hpp '$(DESTDIR)$(INCLUDEDIR)/'
	install -m 644 $(lib_names:%=build/lib/lib%.a) '$(DESTDIR)$(LIBDIR)/'
	for name in $(lib_names) snowflake-c; do \
	    file='$(DESTDIR)$(LIBDIR)/pkgconfig/'$$name.pc; \
	    { printf '%s\n' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' 'version=$(EXTVERSION)' '' \
	        | sed 's/ /\\ /g' && cat src/lib/$$name.pc.in; } >"$$file" && chmod 644 "$$file" || exit; \
	done

uninstall-lib:
	rm -f '$(DESTDIR)$(INCLUDEDIR)/snowflake.hpp' $(foreach name,snowflake $(stores:%=snowflake-%),\
	    '$(DESTDIR)$(LIBDIR)/lib$(name).a' '$(DESTDIR)$(LIBDIR)/pkgconfig/$(name).pc')

build/lib/test/bench/library_bench.o: | needs-bench-lib

build/lib/bench: build/lib/test/bench/library_bench.o build/lib/libsnowflake.a
	$(CXX) $(CXXFLAGS) -o $@ $^ -lbenchmark -pthread

bench-lib: build/lib/bench
	$< $(ARGS)

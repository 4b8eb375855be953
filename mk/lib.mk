# The library for C++ applications, which needs no PostgreSQL. Like make and make install, these
# goals install no package. They honour CXX, CXXFLAGS, CPPFLAGS, PREFIX, LIBDIR and DESTDIR.

developer_goals += lib install-lib uninstall-lib bench-lib

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CXXFLAGS ?= -O2

lib_sources = $(wildcard src/core/*/*.cpp) $(filter-out %/with_etcd.cpp,$(wildcard src/lib/*.cpp))
lib_etcd_sources = $(wildcard src/stores/etcd/*.cpp) src/lib/with_etcd.cpp
lib_names := snowflake $(if $(filter yes,$(with_etcd)),snowflake-etcd)

build/lib/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(project_cxxflags) $(CXXFLAGS) $(CPPFLAGS) -fPIC -Isrc -Itest -MMD -MP -c -o $@ $<

-include $(shell find build/lib -name '*.d' 2>/dev/null)

build/lib/libsnowflake.a: $(call objects,lib,$(lib_sources))
build/lib/libsnowflake-etcd.a: $(call objects,lib,$(lib_etcd_sources))
build/lib/%.a:
	$(RM) $@ && $(AR) rcs $@ $^

lib: $(lib_names:%=build/lib/lib%.a)
ifeq ($(lib_names),snowflake)
	@echo 'Not building libsnowflake-etcd.a, which the registry needs.' \
	    'It takes the headers of libcurl and nlohmann/json.'
endif

install-lib: lib
	install -d '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/pkgconfig'
	install -m 644 src/lib/snowflake.hpp '$(DESTDIR)$(INCLUDEDIR)/'
	install -m 644 $(lib_names:%=build/lib/lib%.a) '$(DESTDIR)$(LIBDIR)/'
	for name in $(lib_names); do \
	    file='$(DESTDIR)$(LIBDIR)/pkgconfig/'$$name.pc; \
	    { printf '%s\n' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' 'version=$(EXTVERSION)' '' \
	        | sed 's/ /\\ /g' && cat src/lib/$$name.pc.in; } >"$$file" && chmod 644 "$$file" || exit; \
	done

uninstall-lib:
	rm -f '$(DESTDIR)$(INCLUDEDIR)/snowflake.hpp' $(foreach name,snowflake snowflake-etcd,\
	    '$(DESTDIR)$(LIBDIR)/lib$(name).a' '$(DESTDIR)$(LIBDIR)/pkgconfig/$(name).pc')

build/lib/test/bench/library_bench.o: | needs-bench-lib

build/lib/bench: build/lib/test/bench/library_bench.o build/lib/libsnowflake.a
	$(CXX) $(CXXFLAGS) -o $@ $^ -lbenchmark -pthread

bench-lib: build/lib/bench
	$< $(ARGS)

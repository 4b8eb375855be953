# The shared library for C, and the CMake package. make lib and make install-lib take them in.

developer_goals += install-lib-c uninstall-lib-c

c_modules = $(lib_stores:%=build/lib/snowflake_%.so)
cmake_folder = $(LIBDIR)/cmake/snowflake

# It is never unloaded, since it has threads and handlers for fork() and exit().
build/lib/$(c_soname): $(call objects,lib,$(wildcard src/c/*.cpp)) build/lib/libsnowflake.a \
    $(call exports_of,c)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(c_link) -pthread

build/lib/snowflake_%.so: $$(call objects,lib,$$(call module_sources,$$*)) $(call exports_of,stores)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(module_link) $($*_libs) -pthread

build/lib/snowflake-config-version.cmake: src/lib/snowflake-config-version.cmake.in META.json
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(EXTVERSION)/' $< >$@

.SECONDARY: $(call objects,lib,$(wildcard src/stores/*/module.cpp))

lib: build/lib/$(c_soname) $(c_modules) build/lib/snowflake-config-version.cmake
install-lib: install-lib-c
uninstall-lib: uninstall-lib-c

install-lib-c: lib
	install -d '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/snowflake' '$(DESTDIR)$(cmake_folder)'
	install -m 644 src/c/snowflake.h '$(DESTDIR)$(INCLUDEDIR)/'
	install -m 755 build/lib/$(c_soname) '$(DESTDIR)$(LIBDIR)/'
	ln -sf $(c_soname) '$(DESTDIR)$(LIBDIR)/$(c_library)'
	$(if $(c_modules),install -m 755 $(c_modules) '$(DESTDIR)$(LIBDIR)/snowflake/')
	install -m 644 src/lib/snowflake-config.cmake build/lib/snowflake-config-version.cmake \
	    '$(DESTDIR)$(cmake_folder)/'

uninstall-lib-c:
	rm -f '$(DESTDIR)$(INCLUDEDIR)/snowflake.h' '$(DESTDIR)$(LIBDIR)/pkgconfig/snowflake-c.pc' \
	    $(foreach file,$(c_library) $(c_soname) $(stores:%=snowflake/snowflake_%.so) \
	        cmake/snowflake/snowflake-config.cmake cmake/snowflake/snowflake-config-version.cmake,\
	        '$(DESTDIR)$(LIBDIR)/$(file)')

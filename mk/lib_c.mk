# The shared library for C, and the CMake package. make lib and make install-lib take them in.

developer_goals += install-lib-c uninstall-lib-c

c_library = libsnowflake_c.so
c_soname = $(c_library).1
c_modules = $(lib_stores:%=build/lib/snowflake_%.so)
cmake_folder = $(LIBDIR)/cmake/snowflake

# It is never unloaded, since it has threads and handlers for fork() and exit().
build/lib/$(c_soname): $(call objects,lib,$(wildcard src/c/*.cpp)) build/lib/libsnowflake.a \
    src/c/exports.map
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o %.a,$^) -pthread -ldl \
	    -Wl,-soname,$(c_soname),--version-script=src/c/exports.map,-z,nodelete,-z,defs \
	    -Wl,-rpath,'$$ORIGIN/snowflake'

build/lib/snowflake_%.so: $$(call objects,lib,$$(call module_sources,$$*)) src/stores/exports.map
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) $($*_libs) -pthread \
	    -Wl,--version-script=src/stores/exports.map

.SECONDARY: $(call objects,lib,$(wildcard src/stores/*/module.cpp))

lib: build/lib/$(c_soname) $(c_modules)
install-lib: install-lib-c
uninstall-lib: uninstall-lib-c

install-lib-c: lib
	install -d '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/snowflake' '$(DESTDIR)$(cmake_folder)'
	install -m 644 src/c/snowflake.h '$(DESTDIR)$(INCLUDEDIR)/'
	install -m 755 build/lib/$(c_soname) '$(DESTDIR)$(LIBDIR)/'
	ln -sf $(c_soname) '$(DESTDIR)$(LIBDIR)/$(c_library)'
	$(if $(c_modules),install -m 755 $(c_modules) '$(DESTDIR)$(LIBDIR)/snowflake/')
	install -m 644 src/lib/snowflake-config.cmake '$(DESTDIR)$(cmake_folder)/'
	sed 's/@VERSION@/$(EXTVERSION)/' src/lib/snowflake-config-version.cmake.in \
	    | install -m 644 /dev/stdin '$(DESTDIR)$(cmake_folder)/snowflake-config-version.cmake'

uninstall-lib-c:
	rm -f '$(DESTDIR)$(INCLUDEDIR)/snowflake.h' '$(DESTDIR)$(LIBDIR)/pkgconfig/snowflake-c.pc' \
	    $(foreach file,$(c_library) $(c_soname) $(stores:%=snowflake/snowflake_%.so) \
	        cmake/snowflake/snowflake-config.cmake cmake/snowflake/snowflake-config-version.cmake,\
	        '$(DESTDIR)$(LIBDIR)/$(file)')

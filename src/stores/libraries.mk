# Under PGXS: a library for each store, so that no connection loads a client that it does not use.

# The server's own libpq, and not the one that pkg-config would find.
postgres_cppflags = -I$(includedir)
postgres_libs = $(libpq)

built_stores := $(find_stores)
store_libraries = $(built_stores:%=snowflake_%$(DLSUFFIX))
store_objects = $(patsubst %.cpp,%.o,$(call sources,src/stores/*/*.cpp))
EXTRA_CLEAN += $(stores:%=snowflake_%$(DLSUFFIX)) $(store_objects) $(store_objects:.o=.d)

$(store_objects): src/stores/%.o: src/stores/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) $(CPPFLAGS) $($(*D)_cppflags) -c -o $@ $<

define store_library
snowflake_$(1)$(DLSUFFIX): $(patsubst %.cpp,%.o,$(call module_sources,$(1))) \
    $(call exports_of,stores)
	$$(CXX) $$(CXXFLAGS) -o $$@ $$(filter %.o,$$^) $$(LDFLAGS) $$(LDFLAGS_SL) \
	    $$(module_link) $$($(1)_libs) -pthread
endef
$(foreach store,$(stores),$(eval $(call store_library,$(store))))

.PHONY: all-stores install-stores uninstall-stores
all: all-stores
install: install-stores
uninstall: uninstall-stores

all-stores: $(store_libraries)
	@$(foreach store,$(filter-out $(built_stores),$(stores)),echo 'Not building \
	    snowflake_$(store)$(DLSUFFIX), which snowflake.worker_source = $(store) needs. It takes \
	    the headers of $($(store)_needs).';)

install-stores: $(store_libraries) installdirs
	$(if $(store_libraries),$(INSTALL_SHLIB) $(store_libraries) '$(DESTDIR)$(pkglibdir)/')

uninstall-stores:
	rm -f $(foreach store,$(stores),'$(DESTDIR)$(pkglibdir)/snowflake_$(store)$(DLSUFFIX)')

-include $(store_objects:.o=.d)

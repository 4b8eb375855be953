# The registry's client is a library of its own, so that a new connection does not load libcurl.
etcd_library = snowflake_etcd$(DLSUFFIX)
etcd_objects = $(patsubst %.cpp,%.o,$(call sources,src/stores/etcd/*.cpp))
EXTRA_CLEAN += $(etcd_library) $(etcd_objects) $(etcd_objects:.o=.d)

src/stores/etcd/%.o: src/stores/etcd/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(own_flags) $(CPPFLAGS) -c -o $@ $<

$(etcd_library): $(etcd_objects) src/core/registry/etcd_options.o src/core/registry/record.o
	$(CXX) $(CXXFLAGS) -shared -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) $(SHLIB_LINK) -lcurl

.PHONY: all-etcd install-etcd uninstall-etcd
all: all-etcd
install: install-etcd
uninstall: uninstall-etcd

ifeq ($(with_etcd),yes)
all-etcd: $(etcd_library)
install-etcd: $(etcd_library) installdirs
	$(INSTALL_SHLIB) $< '$(DESTDIR)$(pkglibdir)/'
else
all-etcd:
	@echo 'Not building $(etcd_library), which snowflake.worker_source = etcd needs.' \
	    'It takes the headers of libcurl and nlohmann/json.'
endif

uninstall-etcd:
	rm -f '$(DESTDIR)$(pkglibdir)/$(etcd_library)'

-include $(etcd_objects:.o=.d)

# The registry's stores. Each is built where its client's headers are found, unless a variable such
# as with_zookeeper=yes or with_zookeeper=no decides.
stores = etcd zookeeper postgres

etcd_needs = libcurl 7.66 or later, OpenSSL and nlohmann/json
etcd_libs = -lcurl -lcrypto
zookeeper_needs = the C client of ZooKeeper 3.6 or later
zookeeper_libs = -lzookeeper_mt
postgres_needs = libpq
postgres_cppflags = $(shell pkg-config --cflags libpq 2>/dev/null)
postgres_libs = $(or $(shell pkg-config --libs libpq 2>/dev/null),-lpq)

has_headers = $(shell $(CXX) $(CPPFLAGS) $($(1)_cppflags) -E -x c++ \
    $(source_dir)src/stores/$(1)/client_headers.hpp >/dev/null 2>&1 && echo yes)
$(foreach store,$(stores),$(eval with_$(store) = $$(call has_headers,$(store))))

# This runs the compiler, so keep the result in a variable.
find_stores = $(foreach store,$(stores),$(if $(filter yes,$(with_$(store))),$(store)))

# $(call module_sources,store) is all that a loadable library of that store is made from.
module_sources = $(call sources,src/stores/$(1)/*.cpp src/stores/common/*.cpp) \
    src/core/registry/store_options.cpp src/core/registry/record.cpp

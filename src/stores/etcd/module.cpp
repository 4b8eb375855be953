// What the loadable library exports.
#include "core/registry/store_library.hpp"
#include "stores/etcd/client.hpp"

using snowflake::core::RegistryStore;
using snowflake::core::StoreOptions;

RegistryStore *snowflake_open_store_2(const StoreOptions &options) {
    return snowflake::etcd::open_store(options).release();
}

// A server that preloaded 0.1.0 asks for this until it restarts. Its options are the same, and its
// RegistryStore lacks only the last function.
extern "C" __attribute__((visibility("default"))) RegistryStore *
snowflake_etcd_open_1(const StoreOptions &options) {
    return snowflake_open_store_2(options);
}

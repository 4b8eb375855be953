// What the loadable library exports.
#include "core/registry/store_library.hpp"
#include "stores/etcd/client.hpp"

using snowflake::core::RegistryStore;
using snowflake::core::StoreOptions;

RegistryStore *snowflake_open_store_2(const StoreOptions &options) {
    return snowflake::etcd::open_store(options).release();
}

// What the loadable library exports.
#include "core/registry/store_library.hpp"
#include "stores/postgres/client.hpp"

using snowflake::core::RegistryStore;
using snowflake::core::StoreOptions;

RegistryStore *snowflake_open_store_2(const StoreOptions &options) {
    snowflake::postgres::start_tls_library();
    return snowflake::postgres::open_store(options).release();
}

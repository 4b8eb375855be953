// The second library, which holds the etcd client and is loaded only where it is needed.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/etcd_options.hpp"
#include "core/registry/store.hpp"

#include <memory>

namespace snowflake::pg {

inline constexpr const char *etcd_library_hint =
    "Install the headers of libcurl and nlohmann/json, then build and install the extension "
    "again.";

// Null if the library is installed, else a palloc'd sentence. It is not loaded.
const char *check_etcd_library();

// If the library cannot be loaded, each request to the store fails with the reason. This can throw,
// and never raises a PostgreSQL error.
std::unique_ptr<core::RegistryStore> open_etcd(const core::EtcdOptions &options);

} // namespace snowflake::pg

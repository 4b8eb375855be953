// The registry's store on a real etcd. Including this needs neither libcurl nor nlohmann/json.
#pragma once

#include "core/registry/store.hpp"
#include "core/registry/store_options.hpp"

#include <memory>

namespace snowflake::etcd {

// Makes no request yet: whatever is wrong with the options is reported by each call.
// The store serves one thread at a time.
std::unique_ptr<core::RegistryStore> open_store(const core::StoreOptions &options);

} // namespace snowflake::etcd

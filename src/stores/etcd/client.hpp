// The registry's store on a real etcd. Including this needs neither libcurl nor nlohmann/json.
#pragma once

#include "core/registry/etcd_options.hpp"
#include "core/registry/store.hpp"

#include <memory>

namespace snowflake::etcd {

// Makes no request yet: whatever is wrong with the options is reported by each call.
// The store serves one thread at a time.
std::unique_ptr<core::RegistryStore> open_store(const core::EtcdOptions &options);

} // namespace snowflake::etcd

// The same for dlsym(); the caller owns the result. The number in the name changes whenever
// EtcdOptions or RegistryStore does, because a running server can meet a newer library.
extern "C" __attribute__((visibility("default"))) snowflake::core::RegistryStore *
snowflake_etcd_open_1(const snowflake::core::EtcdOptions &options);

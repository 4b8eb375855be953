// Each store's client is a library of its own, so that a process loads only the one that it uses.
#pragma once

#include "core/registry/store.hpp"
#include "core/registry/store_options.hpp"

#include <memory>

namespace snowflake::core {

// If the library cannot be loaded, each request to the store fails with the reason. The library is
// never unloaded.
std::unique_ptr<RegistryStore> load_store(const char *library_path, const StoreOptions &options);

} // namespace snowflake::core

// What such a library exports. The caller owns the result. The number in the name changes whenever
// StoreOptions or RegistryStore does, because a running server can meet a newer library.
extern "C" __attribute__((visibility("default"))) snowflake::core::RegistryStore *
snowflake_open_store_2(const snowflake::core::StoreOptions &options);

// Finds the library that holds a store's client. It is loaded only where it is needed.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/store_library.hpp"

namespace snowflake::pg {

// Both texts are palloc'd, and null if the library is installed.
struct MissingLibrary {
    const char *detail = nullptr;
    const char *hint = nullptr;
};

// Does not load it.
MissingLibrary check_store_library(core::StoreKind kind);

// Opens the store that the settings describe. This can throw, and never raises a PostgreSQL error.
std::unique_ptr<core::RegistryStore> open_store(core::StoreKind kind, bool (*cancelled)());

} // namespace snowflake::pg

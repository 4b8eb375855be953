// The registry's store in a table of any PostgreSQL server. Including this does not need libpq.
#pragma once

#include "core/registry/store.hpp"
#include "core/registry/store_options.hpp"

#include <memory>

namespace snowflake::postgres {

// Makes no request yet: whatever is wrong with the options is reported by each call.
// The store serves one thread at a time.
std::unique_ptr<core::RegistryStore> open_store(const core::StoreOptions &options);

// Makes libpq's TLS library start now, rather than at the first connection that uses it.
void start_tls_library();

} // namespace snowflake::postgres

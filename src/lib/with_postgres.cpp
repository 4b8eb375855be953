// The one function that needs libpq. It lies in libsnowflake-postgres.a.
#include "lib/registry_issuer.hpp"
#include "stores/postgres/client.hpp"

namespace snowflake {
namespace {

// It must begin before any global does, for the reason that with_etcd.cpp gives.
[[gnu::constructor(102)]] void start_tls_library() {
    postgres::start_tls_library();
}

} // namespace

Generator Generator::with_postgres(const Registry &registry, const std::string &state_folder,
                                   const Options &options) {
    return lib::open_registry_generator(core::StoreKind::postgres, registry, state_folder, options,
                                        postgres::open_store);
}

} // namespace snowflake

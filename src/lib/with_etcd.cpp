// The one constructor that needs libcurl. It lies in libsnowflake-etcd.a.
#include "lib/registry_issuer.hpp"
#include "stores/etcd/client.hpp"

#include <curl/curl.h>

namespace snowflake {
namespace {

// At exit, things end in the reverse of the order in which they began, OpenSSL among them. A global
// generator needs it to give back its worker id, so it must begin before any global does.
[[gnu::constructor(102)]] void start_libcurl() {
    (void)curl_global_init(CURL_GLOBAL_DEFAULT); // the client tries again, and reports a failure
}

} // namespace

Generator::Generator(const Registry &registry, const std::string &state_folder,
                     const Options &options)
    : Generator(lib::open_registry_generator(core::StoreKind::etcd, registry, state_folder, options,
                                             etcd::open_store)) {}

} // namespace snowflake

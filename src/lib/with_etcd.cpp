// The one constructor that needs libcurl. It lies in libsnowflake-etcd.a.
#include "etcd/client.hpp"
#include "lib/arguments.hpp"
#include "lib/registry_issuer.hpp"

namespace snowflake {

Generator::Generator(const Registry &registry, const std::string &state_folder,
                     const Options &options)
    : options_(lib::checked(options)),
      issuer_(lib::open_registry_issuer(registry, state_folder, options.layout, etcd::open_store)) {
}

} // namespace snowflake

// The one function that needs ZooKeeper's client. It lies in libsnowflake-zookeeper.a.
#include "lib/registry_issuer.hpp"
#include "stores/zookeeper/client.hpp"

namespace snowflake {

Generator Generator::with_zookeeper(const Registry &registry, const std::string &state_folder,
                                    const Options &options) {
    return lib::open_registry_generator(core::StoreKind::zookeeper, registry, state_folder, options,
                                        zookeeper::open_store);
}

} // namespace snowflake

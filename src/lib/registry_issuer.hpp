// An issuer whose worker id comes from the registry. A thread runs the claimant, as the server's
// background worker does.
#pragma once

#include "core/registry/etcd_options.hpp"
#include "core/registry/store.hpp"
#include "lib/snowflake.hpp"

#include <functional>

namespace snowflake::lib {

using StoreOpener = std::function<std::unique_ptr<core::RegistryStore>(const core::EtcdOptions &)>;

// Returns once the issuer has a worker id that fits the layout.
std::shared_ptr<Issuer> open_registry_issuer(const Registry &registry,
                                             const std::string &state_folder,
                                             const Options &options, const StoreOpener &open_store);

} // namespace snowflake::lib

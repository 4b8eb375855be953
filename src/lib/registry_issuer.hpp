// An issuer whose worker id comes from the registry. A thread runs the claimant, as the server's
// background worker does.
#pragma once

#include "core/registry/store.hpp"
#include "core/registry/store_options.hpp"
#include "lib/snowflake.hpp"

#include <functional>

namespace snowflake::lib {

using StoreOpener = std::function<std::unique_ptr<core::RegistryStore>(const core::StoreOptions &)>;

// Returns once the generator has a worker id that fits the layout.
Generator open_registry_generator(core::StoreKind kind, const Registry &registry,
                                  const std::string &state_folder, const Options &options,
                                  const StoreOpener &open_store);

// Stops every claimant's thread at exit, before whatever has begun so far ends. This is arranged at
// the start for clients that are linked in. Call it again after loading one.
void stop_claimants_at_exit();

} // namespace snowflake::lib

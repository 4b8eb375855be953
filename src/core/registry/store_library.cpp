// Loads a store's library.
#include "core/registry/store_library.hpp"

#include "core/registry/record.hpp"

#include <climits>
#include <dlfcn.h>

namespace snowflake::core {

std::unique_ptr<RegistryStore> load_store(const char *library_path, const StoreOptions &options) {
    void *library = dlopen(library_path, RTLD_NOW | RTLD_LOCAL);
    void *entry = library != nullptr ? dlsym(library, "snowflake_open_store_2") : nullptr;
    if (entry == nullptr)
        return std::make_unique<UnavailableStore>("could not load the client: " +
                                                  printable(dlerror(), PATH_MAX));
    return std::unique_ptr<RegistryStore>(
        reinterpret_cast<decltype(&snowflake_open_store_2)>(entry)(options));
}

} // namespace snowflake::core

// Loads the etcd client. It is no PostgreSQL module, since the embedded library shares its code.
#include "pg/registry/etcd_library.hpp"

#include "core/registry/record.hpp"
#include "stores/etcd/client.hpp"

#include <dlfcn.h>
#include <unistd.h>

namespace snowflake::pg {
namespace {

using Path = std::array<char, MAXPGPATH>;

const char *own_library_path() {
    Dl_info library{};
    return dladdr(reinterpret_cast<void *>(&own_library_path), &library) != 0 ? library.dli_fname
                                                                              : "snowflake";
}

// Beside this library, wherever dynamic_library_path has found that, and with the same suffix.
Path library_path() {
    const char *own = own_library_path();
    const char *suffix = strrchr(own, '.');
    const int stem_length = static_cast<int>(suffix != nullptr ? suffix - own : strlen(own));
    Path path{};
    snprintf(path.data(), path.size(), "%.*s_etcd%s", stem_length, own, own + stem_length);
    return path;
}

} // namespace

const char *check_etcd_library() {
    const Path path = library_path();
    if (access(path.data(), F_OK) == 0)
        return nullptr;
    return psprintf("The extension was installed without its etcd client, \"%s\".", path.data());
}

std::unique_ptr<core::RegistryStore> open_etcd(const core::EtcdOptions &options) {
    void *library = dlopen(library_path().data(), RTLD_NOW | RTLD_LOCAL);
    void *entry = library != nullptr ? dlsym(library, "snowflake_etcd_open_1") : nullptr;
    if (entry == nullptr)
        return std::make_unique<core::UnavailableStore>("could not load the client: " +
                                                        core::printable(dlerror(), MAXPGPATH));
    return std::unique_ptr<core::RegistryStore>(
        reinterpret_cast<decltype(&snowflake_etcd_open_1)>(entry)(options));
}

} // namespace snowflake::pg

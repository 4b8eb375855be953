// A store's library is no PostgreSQL module, since applications load the same code.
#include "pg/registry/store_library.hpp"

#include "pg/registry/options.hpp"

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
Path library_path(core::StoreKind kind) {
    const char *own = own_library_path();
    const char *suffix = strrchr(own, '.');
    const int stem_length = static_cast<int>(suffix != nullptr ? suffix - own : strlen(own));
    Path path{};
    snprintf(path.data(), path.size(), "%.*s_%s%s", stem_length, own, core::names_of(kind).name,
             own + stem_length);
    return path;
}

} // namespace

MissingLibrary check_store_library(core::StoreKind kind) {
    const Path path = library_path(kind);
    if (access(path.data(), F_OK) == 0)
        return {};
    const core::StoreNames &names = core::names_of(kind);
    return {psprintf("The extension was installed without its %s client, \"%s\".", names.title,
                     path.data()),
            psprintf("Install the headers of %s, then build and install the extension again.",
                     names.client)};
}

std::unique_ptr<core::RegistryStore> open_store(core::StoreKind kind, bool (*cancelled)()) {
    core::StoreOptions options{.endpoints = settings_of(kind).address, .cancelled = cancelled};
    if (kind == core::StoreKind::etcd) {
        options.ca_file = settings.etcd_ca_file;
        options.cert_file = settings.etcd_cert_file;
        options.key_file = settings.etcd_key_file;
        options.user = settings.etcd_user;
        options.password_file = settings.etcd_password_file;
    } else if (kind == core::StoreKind::zookeeper) {
        options.user = settings.zookeeper_user;
        options.password_file = settings.zookeeper_password_file;
    }
    return core::load_store(library_path(kind).data(), options);
}

} // namespace snowflake::pg

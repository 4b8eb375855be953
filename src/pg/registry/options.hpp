// The settings that say where a worker id comes from, in the core's terms.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/claimant.hpp"
#include "core/registry/etcd_options.hpp"
#include "pg/base/settings.hpp"

#include <unistd.h>

namespace snowflake::pg {

inline core::WorkerRange worker_range() {
    return core::parse_worker_range(settings.worker_range).value_or(core::WorkerRange{});
}

inline core::RegistryTiming registry_timing() {
    return {.lease_ttl_ms = settings.lease_ttl_ms,
            .cool_down_ms = settings.cool_down_ms,
            .grace_ms = settings.registry_grace_ms};
}

// The result has a destructor, and making it can throw.
inline core::EtcdOptions etcd_options() {
    return {settings.etcd_endpoints, settings.etcd_ca_file, settings.etcd_cert_file,
            settings.etcd_key_file,  settings.etcd_user,    settings.etcd_password_file};
}

// What this process's settings ask of the registry. Nothing if too few of the ids fit the layout.
inline std::optional<core::IdRequest> request_for(const core::Layout &layout) {
    const int count = settings.worker_count;
    const bool fixed = settings.worker_id != unset_worker_id;
    const auto range =
        core::clip(fixed ? core::WorkerRange{.first = settings.worker_id} : worker_range(),
                   layout.max_worker_id());
    if (!range || range->last - range->first < count - 1)
        return std::nullopt;
    return fixed ? core::IdRequest::exactly(range->first, count)
                 : core::IdRequest{*range, false, count};
}

inline std::array<char, 256> host_name() {
    std::array<char, 256> name{};
    if (gethostname(name.data(), name.size() - 1) != 0)
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("could not get the host name: %m"));
    return name;
}

} // namespace snowflake::pg

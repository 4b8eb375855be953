// The one place where a backend learns its worker id.
#include "pg/issue/worker_id.hpp"

#include "pg/issue/explain.hpp"
#include "pg/registry/options.hpp"

namespace snowflake::pg {
namespace {

const Refusal *explain_large_hash(int32 worker_id, const core::Layout &layout) {
    Refusal refusal = *explain_large_worker_id(worker_id, layout);
    refusal.hint = "It is the hash of the host's name. On every server, narrow "
                   "snowflake.worker_range to the ids that all your layouts have.";
    return make_refusal(refusal);
}

// The range is cut to the setting's layout and not to the call's: the hot path carries one worker
// id from call to call, and another layout's hash could be another host's id.
WorkerChoice choose_by_host_name(const core::Layout &layout) {
    const auto range = core::clip(worker_range(), settings.layout.max_worker_id());
    if (!range)
        return {.refusal = explain_range(settings.layout)};
    const int32 id = core::worker_id_for_host(host_name().data(), *range);
    return {id, id > layout.max_worker_id() ? explain_large_hash(id, layout) : nullptr};
}

} // namespace

WorkerChoice choose_worker_id(const core::Layout &layout) {
    const int32 id = settings.worker_id;
    if (id > layout.max_worker_id())
        return {id, explain_large_worker_id(id, layout)};
    if (uses_registry()) {
        const RegistryChoice choice = choose_from_registry(layout);
        const bool unclaimed = choice.id == unset_worker_id;
        return {unclaimed ? id : choice.id, choice.refusal, unclaimed};
    }
    if (id != unset_worker_id)
        return {id};
    if (settings.worker_source == WorkerSource::hostname)
        return choose_by_host_name(layout);
    return {id, explain_unset_worker_id(layout)};
}

} // namespace snowflake::pg

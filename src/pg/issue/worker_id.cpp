// The one place where a backend learns its worker ids.
#include "pg/issue/worker_id.hpp"

#include "pg/issue/explain.hpp"
#include "pg/registry/options.hpp"
#include "pg/state/lineage.hpp"
#include "pg/state/slots.hpp"

namespace snowflake::pg {
namespace {

WorkerChoice choose_from(int32 first, const core::Layout &layout) {
    const int64 highest = std::min<int64>(layout.max_worker_id(), INT32_MAX);
    if (first > highest)
        return {first, {}, explain_large_worker_id(first, layout)};
    if (settings.worker_count - 1 > highest - first)
        return {first, {}, explain_large_worker_count(first, layout)};
    return {first, core::WorkerIds::consecutive(first, settings.worker_count)};
}

// The hash picks one of the runs of worker_count ids into which the range divides, so that the ids
// of two hosts are either the same or apart.
//
// The range is cut to the setting's layout and not to the call's: the hot path carries its worker
// ids from call to call, and another layout's hash could be another host's id.
WorkerChoice choose_by_host_name(const core::Layout &layout) {
    const auto range = core::clip(worker_range(), settings.layout.max_worker_id());
    if (!range)
        return {.refusal = explain_range(settings.layout)};
    const int64 size = int64{range->last} - range->first + 1;
    if (size < settings.worker_count)
        return {.refusal = explain_short_range(size)};

    const auto last_run = static_cast<int32>(size / settings.worker_count - 1);
    const int32 run = core::worker_id_for_host(host_name().data(), {0, last_run});
    WorkerChoice choice = choose_from(range->first + run * settings.worker_count, layout);
    if (choice.refusal != nullptr) {
        Refusal refusal = *choice.refusal;
        refusal.hint = "It is the hash of the host's name. On every server, narrow "
                       "snowflake.worker_range to the ids that all your layouts have.";
        choice.refusal = make_refusal(refusal);
    }
    return choice;
}

WorkerChoice choose_granted(const core::Layout &layout) {
    const RegistryChoice granted = choose_from_registry(layout);
    if (granted.ids.empty())
        return {settings.worker_id, {}, granted.refusal};
    return {granted.ids.front(), granted.ids};
}

} // namespace

WorkerChoice choose_worker_ids(const core::Layout &layout) {
    if (settings.worker_id != unset_worker_id) {
        const WorkerChoice choice = choose_from(settings.worker_id, layout);
        if (choice.refusal != nullptr || !uses_registry())
            return choice;
    }
    if (uses_registry())
        return choose_granted(layout);
    if (settings.worker_source == WorkerSource::hostname)
        return choose_by_host_name(layout);
    return {.refusal = explain_unset_worker_id(layout)};
}

const Refusal *check_room_for_slots(const core::WorkerIds &ids) {
    int room = free_slots();
    for (const int32 worker_id : ids)
        if (find_slot(worker_id) == nullptr && --room < 0)
            return explain_no_free_slot(worker_id);
    return nullptr;
}

} // namespace snowflake::pg

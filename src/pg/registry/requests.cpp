// A backend's wait for the registry, and the words for each way in which it can fail.
#include "pg/registry/requests.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/registry/claims.hpp"
#include "pg/registry/options.hpp"
#include "pg/registry/store_library.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "utils/acl.h"
}

namespace snowflake::pg {
namespace {

// Just short of 5 s, so that the client has its error by then.
constexpr int64 longest_wait_us = int64{4900} * 1000;
constexpr int poll_ms = 10;

const Refusal *not_granted(const char *detail, const char *hint) {
    return make_refusal({errcode_no_worker_id,
                         "could not get a snowflake worker id from the registry", detail, hint,
                         Scope::worker});
}

// A statement keeps its settings through a reload, but the background worker serves only the range
// that it has itself.
std::optional<core::IdRequest> current_request(const core::Layout &layout) {
    const auto range = ConfigReloadPending != 0 ? range_of_worker() : std::nullopt;
    return request_for(layout, range.value_or(worker_range()));
}

// Faults for which no wait will help.
const Refusal *check_registry_setup() {
    const core::StoreKind kind = store_kind();
    const core::StoreNames &names = core::names_of(kind);
    if (const MissingLibrary missing = check_store_library(kind); missing.detail != nullptr)
        return make_refusal({errcode_no_worker_id,
                             psprintf("cannot use snowflake.worker_source = %s", names.name),
                             missing.detail, missing.hint});
    if (*settings_of(kind).address == '\0')
        return make_refusal(
            {errcode_no_worker_id,
             psprintf("snowflake.%s_%s is not set", names.name, names.address),
             psprintf("With snowflake.worker_source = %s, the worker id comes from there.",
                      names.name),
             psprintf("Set it to the address of the registry's %s, and reload.", names.title)});
    return nullptr;
}

const char *hint_at(core::FailureKind kind) {
    switch (kind) {
    case core::FailureKind::range_used_up:
        return "Widen snowflake.worker_range, or stop a server that holds an id. The view "
               "snowflake_workers shows the holders.";
    case core::FailureKind::id_taken:
        return "Stop the other server, or unset snowflake.worker_id so that the registry picks a "
               "free id.";
    case core::FailureKind::foreign_record:
        return psprintf("Give the whole fleet a snowflake.%s_prefix that nothing else uses.",
                        core::names_of(store_kind()).name);
    case core::FailureKind::disk:
        return "Check the data directory's file system.";
    case core::FailureKind::none:
    case core::FailureKind::store:
        break;
    }
    return psprintf("%s IDs flow again as soon as it answers.", hint_at_store());
}

const Refusal *explain_claim(const Claim &claim) {
    if (claim.no_process)
        return not_granted(
            psprintf("No background worker could be started, and max_worker_processes is %d.",
                     max_worker_processes),
            "Raise max_worker_processes, and restart the server.");
    if (!claim.in_use && !has_room_for_claim())
        return not_granted(
            psprintf(
                "This server already claims %d worker ids or sets of them, which is the limit.",
                max_claims),
            "Use one of those, or restart the server. All databases of a server can share one.");
    if (claim.failure_kind == core::FailureKind::none)
        return nullptr;
    // The other details name addresses, files and hosts, which the settings hide from plain roles.
    const bool may_see = claim.failure_kind == core::FailureKind::range_used_up ||
                         has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_SETTINGS);
    return not_granted(may_see ? pstrdup(claim.detail.data()) : "The server log has the cause.",
                       hint_at(claim.failure_kind));
}

// A statement keeps the settings with which it began. If a reload has switched the registry off
// since, no background worker answers.
const Refusal *explain_silence() {
    if (ConfigReloadPending != 0)
        return not_granted("No answer came within 5 s, and the settings were reloaded while this "
                           "statement ran.",
                           "Run the statement again.");
    return not_granted("No answer came within 5 s.", hint_at(core::FailureKind::store));
}

} // namespace

const Refusal *explain_range(const core::Layout &layout) {
    if (const auto range = core::clip(worker_range(), layout.max_worker_id()))
        return make_refusal(
            {errcode_no_worker_id,
             psprintf("snowflake.worker_range has too few worker ids that fit layout \"%s\"",
                      layout_to_cstring(layout)),
             psprintf("It has those from %d to %d, and snowflake.worker_count is %d.", range->first,
                      range->last, settings.worker_count),
             "Widen snowflake.worker_range or lower snowflake.worker_count, and reload."});
    return make_refusal(
        {errcode_no_worker_id,
         psprintf("snowflake.worker_range has no worker id that fits layout \"%s\"",
                  layout_to_cstring(layout)),
         psprintf("The range begins at %d, and the layout's highest worker id is %lld.",
                  worker_range().first, static_cast<long long>(layout.max_worker_id())),
         "Choose a range within the layout's worker ids, and reload."});
}

RegistryChoice choose_from_registry(const core::Layout &layout) {
    const std::optional<core::IdRequest> request = current_request(layout);
    if (!request)
        return {.refusal = explain_range(layout)};
    if (const core::WorkerIds held = find_claim(*request).held; !held.empty())
        return {held};
    return {.refusal = check_registry_setup()};
}

const Refusal *RegistryWait::take_turn(const core::Layout &layout) {
    const std::optional<core::IdRequest> request = current_request(layout);
    if (!request)
        return explain_range(layout);

    ask_for(*request);
    const int64 now_us = core::SystemClock().boot_us();
    if (deadline_us_ == 0)
        deadline_us_ = now_us + longest_wait_us;
    if (now_us >= deadline_us_) {
        const Refusal *failure = explain_claim(find_claim(*request));
        return failure != nullptr ? failure : explain_silence();
    }

    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, poll_ms,
                    compat::wait_event("SnowflakeRegistry"));
    ResetLatch(MyLatch);
    return nullptr;
}

RegistryState registry_state(const core::Layout &layout) {
    const std::optional<core::IdRequest> request = current_request(layout);
    const Claim claim = request ? find_claim(*request) : Claim{};
    return {claim.in_use, explain_claim(claim), claim.in_own_server ? own_server_warning : nullptr};
}

} // namespace snowflake::pg

// Keeps a copy of a data directory from using the worker ids of an original that may still run.
#include "pg/state/copies.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/settings.hpp"
#include "pg/state/lineage.hpp"
#include "pg/state/renewal_lock.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/state_file.hpp"

extern "C" {
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

struct Outcome {
    core::Finding finding{};
    core::DiskError error{};
};

// The latest ids that this run has noted, so that a new connection need not read the file. They
// change only under the file's lock.
struct Copies {
    std::array<std::pair<core::IdSetting, core::Finding>, 128> noted{};
    size_t count = 0;
    std::atomic<bool> warned = false;
};

SharedPart<Copies> shared("snowflake copies");

std::optional<core::Finding> recall(const core::IdSetting &ids) {
    std::optional<core::Finding> found;
    shared.with_lock(LW_SHARED, [&](Copies &copies) {
        for (size_t i = 0; i < std::min(copies.count, copies.noted.size()); i++)
            if (copies.noted[i].first == ids)
                found = copies.noted[i].second;
    });
    return found;
}

core::IdSetting setting_of(const core::WorkerIds &ids) {
    static const config_generic *const setting = compat::find_setting("snowflake.worker_id");
    return {ids.front(), ids.back(), setting->source > PGC_S_GLOBAL ? MyDatabaseId : InvalidOid};
}

bool have_issued(const core::IdSetting &ids) {
    return read_state_file(ids.first).horizon.last_ms != core::no_time;
}

void log_succession(core::Relation relation) {
    if (relation == core::Relation::same || relation == core::Relation::clone)
        return;
    const char *reason = "It was promoted, and its original must issue no more IDs.";
    if (relation == core::Relation::upgraded)
        reason = "Its system identifier is new, as after pg_upgrade.";
    else if (relation == core::Relation::moved)
        reason = "It lies at its original's path, on a host of the same name.";
    ereport(LOG, errmsg("snowflake takes this data directory for its original's successor"),
            errdetail("%s", reason), errhidestmt(true), errhidecontext(true));
}

// Calls change(ownership), saves the notes, and then calls remember(copies).
template <typename Change, typename Remember>
core::DiskError update(const Change &change, const Remember &remember) {
    const uint32 wait_event = compat::wait_event("SnowflakeStateSync");
    core::Ownership ownership(read_lineage());
    core::DiskError error;
    RenewalLock::of_file(unset_worker_id).hold(true, [&] {
        core::PosixDisk disk = state_folder();
        pgstat_report_wait_start(wait_event);
        error = ownership.load(disk);
        if (!error) {
            change(ownership);
            error = ownership.save(disk);
        }
        pgstat_report_wait_end();
        if (!error)
            shared.with_lock(LW_EXCLUSIVE, remember);
    });
    if (!error && settings.on_copy == CopyResponse::automatic)
        log_succession(ownership.relation());
    return error;
}

Outcome note(const core::IdSetting &ids) {
    if (const std::optional<core::Finding> finding = recall(ids))
        return {*finding};
    core::Finding finding;
    const core::DiskError error =
        update([&](core::Ownership &ownership) { finding = ownership.add(ids, have_issued(ids)); },
               [&](Copies &copies) {
                   copies.noted[copies.count++ % copies.noted.size()] = {ids, finding};
               });
    return {finding, error};
}

// Null unless snowflake.on_copy objects to the finding.
const char *objection_to(const core::Finding &finding) {
    if (finding.claim == core::Claim::own ||
        (finding.claim == core::Claim::inherited && settings.on_copy == CopyResponse::automatic))
        return nullptr;
    return psprintf(finding.claim == core::Claim::presumed
                        ? "This data directory may be a copy of one that has worker id %d. If both "
                          "issue IDs, they will issue the same."
                        : "This data directory is a copy of one that used worker id %d. If both "
                          "issue IDs, they will issue the same.",
                    finding.worker_id);
}

// Whoever pastes this may have another search_path.
const char *hint_at_copy(Oid function) {
    return psprintf("If the original may still issue IDs with it, give this server other worker "
                    "ids. Otherwise a superuser can accept the copy:\n"
                    "SELECT %s.snowflake_accept_copy();",
                    quote_identifier(get_namespace_name(get_func_namespace(function))));
}

const Refusal *explain(const core::DiskError &error) {
    return make_refusal(
        {sqlstate_for_errno(error.error_number),
         psprintf("could not %s file \"%s/%s\": %s", error.operation, state_folder_name,
                  core::ownership_file_name, strerror(error.error_number)),
         "It tells a copy of this data directory from its original.",
         "Remove the cause. The next call tries again.", Scope::worker});
}

CopyForecast respond(const Outcome &outcome, Oid function) {
    if (outcome.error)
        return {explain(outcome.error)};
    const char *objection = objection_to(outcome.finding);
    if (objection == nullptr || settings.on_copy == CopyResponse::warn)
        return {.warning = objection};
    return {
        make_refusal({errcode_no_worker_id, "cannot issue snowflake IDs with a copied worker id",
                      objection, hint_at_copy(function), Scope::database})};
}

} // namespace

const Refusal *admit_worker_ids(const core::WorkerIds &ids, Oid function) {
    if (uses_registry())
        return nullptr;
    const Outcome outcome = note(setting_of(ids));
    // Every call may come here, so nothing is put into words unless it will be read.
    if (!outcome.error && settings.on_copy == CopyResponse::warn && shared.unlocked().warned)
        return nullptr;
    const CopyForecast response = respond(outcome, function);
    if (response.warning != nullptr && !shared.unlocked().warned.exchange(true))
        ereport(LOG, errmsg("snowflake is issuing IDs with a copied worker id"),
                errdetail("%s", response.warning), errhint("%s", hint_at_copy(function)),
                errhidestmt(true), errhidecontext(true));
    return response.refusal;
}

CopyForecast forecast_copy(const core::WorkerIds &worker_ids, Oid function) {
    if (uses_registry())
        return {};
    const core::IdSetting ids = setting_of(worker_ids);
    if (const std::optional<core::Finding> finding = recall(ids))
        return respond({*finding}, function);
    core::PosixDisk disk = state_folder();
    core::Ownership ownership(read_lineage());
    const core::DiskError error = ownership.load(disk);
    CopyForecast forecast = respond({ownership.add(ids, have_issued(ids)), error}, function);
    forecast.needs_file = true;
    return forecast;
}

void note_worker_ids(const core::WorkerIds &ids) {
    if (!uses_registry())
        (void)note(setting_of(ids));
}

SQL_FUNCTION(snowflake_accept_copy) {
    if (!superuser())
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to accept a copy of the data directory"));
    if (const core::DiskError error = update([](core::Ownership &ownership) { ownership.accept(); },
                                             [](Copies &copies) { copies.count = 0; }))
        raise_refusal(*explain(error));
    PG_RETURN_VOID();
}

} // namespace snowflake::pg

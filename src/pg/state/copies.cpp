// Notices that this data directory is a copy of one that used the same worker ids.
#include "pg/state/copies.hpp"

#include "core/generator/ownership.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/settings.hpp"
#include "pg/state/renewal_lock.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/state_file.hpp"

extern "C" {
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

constexpr const char *data_directory = "."; // a backend's working directory

struct Copies {
    std::atomic<bool> logged = false;
};

SharedPart<Copies> shared("snowflake copies");

// While the server runs, ids can cease to be another's, but not become so. So we read the file only
// until we have seen the answer that lets us go on.
core::WorkerIds ids_found_free;
core::WorkerIds ids_noted;

struct Finding {
    std::optional<int32> copied_id;
    core::DiskError error;
};

Finding examine(const core::WorkerIds &ids) {
    core::PosixDisk disk = state_folder();
    core::Ownership ownership;
    const core::DiskError error = ownership.load(disk);
    return {ownership.first_copied(ids.front(), ids.back(), core::identify_folder(data_directory)),
            error};
}

// Tries a change without the lock, which the whole server shares, and whose holder may be syncing.
template <typename Change>
bool is_needed(const Change &change) {
    core::PosixDisk disk = state_folder();
    core::Ownership ownership;
    return ownership.load(disk) || change(ownership, core::identify_folder(data_directory));
}

// Saves the notes if change(ownership, identity) returns true.
template <typename Change>
core::DiskError update(const Change &change) {
    const uint32 wait_event = compat::wait_event("SnowflakeStateSync");
    core::DiskError error;
    RenewalLock::of_file(unset_worker_id).hold(true, [&] {
        core::PosixDisk disk = state_folder();
        core::Ownership ownership;
        pgstat_report_wait_start(wait_event);
        error = ownership.load(disk);
        if (!error && change(ownership, core::identify_folder(data_directory)))
            error = ownership.save(disk);
        pgstat_report_wait_end();
    });
    return error;
}

const char *describe(int32 copied_id) {
    return psprintf("This data directory is a copy of one that used worker id %d. If both issue "
                    "IDs, they will issue the same.",
                    copied_id);
}

// Whoever pastes this may have another search_path.
const char *hint_at_copy(Oid function) {
    return psprintf("If the original may still issue IDs, give this server other worker ids. If it "
                    "never will again, a superuser can accept the copy:\n"
                    "SELECT %s.snowflake_accept_copy();",
                    quote_identifier(get_namespace_name(get_func_namespace(function))));
}

const char *describe(const core::DiskError &error) {
    return psprintf("could not %s file \"%s/%s\": %s", error.operation, state_folder_name,
                    core::ownership_file_name, strerror(error.error_number));
}

} // namespace

const Refusal *check_copy(const core::WorkerIds &ids, Oid function) {
    if (settings.on_copy != CopyResponse::refuse || uses_registry() || ids == ids_found_free)
        return nullptr;
    const Finding finding = examine(ids);
    if (finding.error)
        return make_refusal({errcode_no_worker_id, describe(finding.error),
                             "Without it, snowflake.on_copy cannot tell whether this is a copy.",
                             "Remove the cause. The next call tries again.", Scope::database});
    if (finding.copied_id)
        return make_refusal(
            {errcode_no_worker_id, "cannot issue snowflake IDs with a copied worker id",
             describe(*finding.copied_id), hint_at_copy(function), Scope::database});
    ids_found_free = ids;
    return nullptr;
}

const char *describe_copy(const core::WorkerIds &ids) {
    const std::optional<int32> copied_id = uses_registry() ? std::nullopt : examine(ids).copied_id;
    return copied_id ? describe(*copied_id) : nullptr;
}

// A disk that fails here fails the next renewal too, which reports it. Until then we try again.
void note_worker_ids(const core::WorkerIds &ids, Oid function) {
    if (uses_registry() || ids == ids_noted)
        return;
    std::optional<int32> copied_id;
    const auto add_ids = [&](core::Ownership &ownership, const core::FolderIdentity &ours) {
        copied_id = ownership.first_copied(ids.front(), ids.back(), ours);
        return ownership.add(ids.front(), ids.back(), ours);
    };
    if (!is_needed(add_ids) || !update(add_ids))
        ids_noted = ids;
    if (copied_id && !shared.unlocked().logged.exchange(true))
        ereport(LOG, errmsg("snowflake is issuing IDs with a copied worker id"),
                errdetail("%s", describe(*copied_id)), errhint("%s", hint_at_copy(function)),
                errhidestmt(true), errhidecontext(true));
}

SQL_FUNCTION(snowflake_accept_copy) {
    if (!superuser())
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to accept a copy of the data directory"));
    const core::DiskError error =
        update([](core::Ownership &ownership, const core::FolderIdentity &ours) {
            ownership.accept(ours);
            return true;
        });
    if (error) {
        const char *message = describe(error);
        errno = error.error_number;
        ereport(ERROR, errcode_for_file_access(), errmsg("%s", message));
    }
    PG_RETURN_VOID();
}

} // namespace snowflake::pg

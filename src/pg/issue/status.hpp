// Finds out what snowflake_nextval() would meet now, without issuing or storing anything.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/slot.hpp"
#include "core/generator/worker_ids.hpp"
#include "pg/base/caller.hpp"
#include "pg/base/refusal.hpp"
#include "pg/base/settings.hpp"

namespace snowflake::pg {

struct Status {
    const char *state = "ready";
    const char *detail = nullptr;
    int32 worker_id = unset_worker_id; // the first that has not been set aside
    core::WorkerIds worker_ids;
    // By each id's place. A slot is null until its id is first used.
    std::array<core::Slot *, core::max_worker_count> slots{};
    int64 persisted_until_ms = core::no_time;
    int64 registry_until_ms = core::no_time;
    int64 clock_behind_ms = 0;

    core::Layout layout = settings.layout;

    void set(const char *new_state, const char *new_detail) {
        state = new_state;
        detail = new_detail;
    }

    void set(const char *new_state, const Refusal &refusal) { set(new_state, in_words(refusal)); }

    void add_detail(const char *more) {
        if (more != nullptr)
            detail = detail == nullptr ? more : psprintf("%s %s", detail, more);
    }

    static const char *in_words(const Refusal &refusal) {
        return psprintf("%s: %s. %s", unpack_sql_state(refusal.sqlstate), refusal.message,
                        refusal.detail);
    }
};

// It waits for no lock. `status` must not lie on the stack, where a longjmp could undo changes.
void inspect(Status &status, Oid nextval);

} // namespace snowflake::pg

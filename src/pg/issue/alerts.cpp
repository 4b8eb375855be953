// Lines in the server log: one when a refusal begins, and one when it ends.
#include "pg/issue/alerts.hpp"

#include "core/support/clock.hpp"
#include "pg/state/shared_memory.hpp"

extern "C" {
#include "commands/dbcommands.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

// One worker id's refusal, in one database or in all.
struct Alert {
    int32 worker_id = 0;
    Scope scope = Scope::caller; // Scope::caller marks an unused entry
    Oid database = InvalidOid;   // where a call was last refused

    bool active = false;
    bool logged = false;
    int sqlstate = 0;
    int64 began_us = 0; // by the boot clock, as the next
    int64 next_line_us = 0;
    int64 refused_calls = 0;
    std::array<char, 160> message{};
};

struct Alerts {
    std::atomic<int> active = 0;
    std::array<Alert, 32> entries;
};

SharedPart<Alerts> shared("snowflake alerts");

// A refusal that comes and goes is logged three times at once, and then three times a minute.
constexpr int64 line_interval_us = int64{20} * 1000 * 1000;
constexpr int64 line_burst_us = 2 * line_interval_us;

bool is_about(const Alert &alert, int32 worker_id, Scope scope) {
    return alert.worker_id == worker_id && alert.scope == scope &&
           (scope == Scope::worker || alert.database == MyDatabaseId);
}

// With no room, it takes the entry that was quiet for longest, an active one last.
Alert &find_or_add(Alerts &alerts, int32 worker_id, Scope scope) {
    for (Alert &alert : alerts.entries)
        if (is_about(alert, worker_id, scope))
            return alert;

    Alert &oldest = *std::min_element(
        alerts.entries.begin(), alerts.entries.end(), [](const Alert &one, const Alert &other) {
            return std::pair(one.active, one.began_us) < std::pair(other.active, other.began_us);
        });
    alerts.active -= oldest.active ? 1 : 0;
    oldest = {.worker_id = worker_id, .scope = scope};
    return oldest;
}

bool may_log(Alert &alert, int64 now_us) {
    if (now_us < alert.next_line_us - line_burst_us)
        return false;
    alert.next_line_us = std::max(alert.next_line_us, now_us) + line_interval_us;
    return true;
}

// An ID in this database ends its refusals, even if it took another worker id to get one.
bool is_ended_by(const Alert &alert, int32 worker_id) {
    return alert.active &&
           (alert.database == MyDatabaseId || is_about(alert, worker_id, Scope::worker));
}

// Returns the alert as it was.
std::optional<Alert> end_one_alert(int32 worker_id) {
    std::optional<Alert> ended;
    shared.with_lock(LW_EXCLUSIVE, [&](Alerts &alerts) {
        for (Alert &alert : alerts.entries) {
            if (is_ended_by(alert, worker_id)) {
                ended = alert;
                alert.active = false;
                alerts.active--;
                break;
            }
        }
    });
    return ended;
}

// Our own codes, and those of the core's checks, are found again by looking. The rest are I/O.
bool is_write_failure(const Alert &alert) {
    return alert.scope == Scope::worker && alert.sqlstate != ERRCODE_DATA_CORRUPTED &&
           ERRCODE_TO_CATEGORY(alert.sqlstate) != ERRCODE_TO_CATEGORY(errcode_clock_behind);
}

} // namespace

void note_refusal(int32 worker_id, const Refusal &refusal) {
    if (refusal.scope == Scope::caller)
        return;
    const int64 now_us = core::SystemClock().boot_us();
    const int kept_bytes = pg_mbcliplen(refusal.message, static_cast<int>(strlen(refusal.message)),
                                        sizeof(Alert::message) - 1);

    bool log_now = false;
    shared.with_lock(LW_EXCLUSIVE, [&](Alerts &alerts) {
        Alert &alert = find_or_add(alerts, worker_id, refusal.scope);
        if (!alert.active) {
            alert.active = true;
            alert.logged = false;
            alert.began_us = now_us;
            alert.refused_calls = 0;
            alerts.active++;
        }
        alert.database = MyDatabaseId;
        alert.sqlstate = refusal.sqlstate;
        alert.refused_calls++;
        strlcpy(alert.message.data(), refusal.message, kept_bytes + 1);
        log_now = !alert.logged && may_log(alert, now_us);
        alert.logged |= log_now;
    });

    if (log_now)
        ereport(LOG, errcode(refusal.sqlstate),
                errmsg("snowflake is refusing to issue IDs in database \"%s\": %s",
                       get_database_name(MyDatabaseId), refusal.message),
                errdetail("%s", refusal.detail), errhidestmt(true), errhidecontext(true));
}

void note_issuing(int32 worker_id) {
    while (shared.unlocked().active > 0) {
        const std::optional<Alert> ended = end_one_alert(worker_id);
        if (!ended)
            return;
        if (ended->logged)
            ereport(LOG,
                    errmsg("snowflake is issuing IDs again in database \"%s\", as worker %d",
                           get_database_name(MyDatabaseId), worker_id),
                    errdetail("Calls refused: %lld in %.1f s.",
                              static_cast<long long>(ended->refused_calls),
                              static_cast<double>(core::SystemClock().boot_us() - ended->began_us) /
                                  1e6),
                    errhidestmt(true), errhidecontext(true));
    }
}

const Refusal *last_write_failure(int32 worker_id) {
    Alert found;
    shared.with_lock(LW_SHARED, [&](Alerts &alerts) {
        for (const Alert &alert : alerts.entries)
            if (alert.active && alert.worker_id == worker_id && is_write_failure(alert))
                found = alert;
    });
    if (!found.active)
        return nullptr;
    return make_refusal({found.sqlstate, pstrdup(found.message.data()),
                         "The last call failed so, and the next tries again.", nullptr});
}

} // namespace snowflake::pg

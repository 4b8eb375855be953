// The settings that govern issuing.
#include "pg/base/settings.hpp"

#include "pg/base/registry_settings.hpp"
#include "pg/issue/issue.hpp"

#include <climits>

extern "C" {
#include "utils/guc.h"
}

namespace snowflake::pg {

int worker_id_setting = unset_worker_id;

namespace {

constexpr core::Policy defaults;

enum RollbackResponse : int { refuse_rollback, continue_past_rollback };

constexpr std::array<config_enum_entry, 3> rollback_responses{{
    {"refuse", refuse_rollback, false},
    {"continue", continue_past_rollback, false},
    {nullptr, 0, false},
}};

int clock_tolerance_ms = defaults.tolerance_ms;
int safety_margin_ms = defaults.margin_ms;
int max_clock_leap_ms = defaults.max_leap_ms;
int on_clock_rollback = refuse_rollback;

} // namespace

void define_settings() {
    // Whether it fits depends on each call's layout, so it is checked there.
    DefineCustomIntVariable(
        "snowflake.worker_id", "Sets the number that tells this server's IDs from all others.",
        "No two servers may share one. -1 means that none has been chosen.", &worker_id_setting,
        unset_worker_id, unset_worker_id, INT_MAX, PGC_SUSET, 0, nullptr,
        [](int /*value*/, void * /*extra*/) { close_hot_path(); }, nullptr);
    DefineCustomIntVariable("snowflake.clock_tolerance",
                            "Sets the longest step back of the clock that is waited out.", nullptr,
                            &clock_tolerance_ms, defaults.tolerance_ms, 0, INT_MAX, PGC_SIGHUP,
                            GUC_UNIT_MS, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "snowflake.safety_margin", "Sets how far ahead of the clock last_ts is written.",
        "The first ID after a restart waits at most this long, plus the clock tolerance.",
        &safety_margin_ms, defaults.margin_ms, 1, core::max_lead_ms, PGC_SIGHUP, GUC_UNIT_MS,
        nullptr, nullptr, nullptr);
    DefineCustomEnumVariable(
        "snowflake.on_clock_rollback",
        "Sets the response to a clock that is further behind than the tolerance.",
        "With \"continue\", IDs count on from the last one, and their times lie ahead of the "
        "clock.",
        &on_clock_rollback, refuse_rollback, rollback_responses.data(), PGC_SIGHUP, 0, nullptr,
        nullptr, nullptr);
    DefineCustomIntVariable("snowflake.max_clock_leap",
                            "Sets the longest leap forward of the clock that is accepted.",
                            "0 accepts any leap.", &max_clock_leap_ms, defaults.max_leap_ms, 0,
                            INT_MAX, PGC_SIGHUP, GUC_UNIT_MS, nullptr, nullptr, nullptr);
}

core::Policy current_policy() {
    return {.tolerance_ms = clock_tolerance_ms,
            .margin_ms = safety_margin_ms,
            .max_leap_ms = max_clock_leap_ms,
            .continue_on_rollback = on_clock_rollback == continue_past_rollback,
            .needs_grant = worker_source() == WorkerSource::etcd};
}

} // namespace snowflake::pg

#include "cli/online.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "cli/watcher.hpp"

namespace snowflake::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_looks = 250ms;
constexpr auto longest_pause = 100ms;
constexpr auto longest_rest = 10000ms;
constexpr int tries_before_splitting = 10;

std::chrono::milliseconds time_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
}

bool is_lock_conflict(const ServerError &error) {
    return error.code == "55P03" || error.code == "40P01";
}

bool cannot_be_undone(const Step &step) {
    return step.action == Action::swap || step.action == Action::set_default;
}

// The transactions with locks on the relations $1, readers only if $2, and only those in $3 if that
// is not NULL. Autovacuum is left out, because it gives way when asked.
std::string holders_sql() {
    return "SELECT array_agg(DISTINCT l.virtualtransaction) AS transactions, string_agg(DISTINCT " +
           std::string(who_sql) + R"(, ', ') AS who
        FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
        WHERE l.granted AND l.pid IS DISTINCT FROM pg_backend_pid()
            AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND (l.relation = ANY ($1::regclass[]) OR pg_partition_root(l.relation) = ANY ($1))
            AND l.mode <> 'ShareUpdateExclusiveLock' AND ($2 OR l.mode <> 'AccessShareLock')
            AND ($3::text[] IS NULL OR l.virtualtransaction = ANY ($3)))";
}

// Whoever holds back the oldest snapshot. A transaction that writes does so in every database.
std::string oldest_snapshot_sql() {
    return "SELECT who FROM (SELECT " + std::string(who_sql) + R"(, greatest(age(a.backend_xid),
            CASE WHEN coalesce(a.datname = current_database(), true) THEN age(a.backend_xmin) END)
        FROM pg_stat_activity a WHERE a.pid <> pg_backend_pid()
        UNION ALL SELECT 'replication slot ' || slot_name, age(xmin) FROM pg_replication_slots
        UNION ALL SELECT 'prepared transaction ' || gid, age(transaction) FROM pg_prepared_xacts
        UNION ALL SELECT 'a transaction that has just ended', -1
    ) holder (who, age) ORDER BY age DESC NULLS LAST LIMIT 1)";
}

// Only pg_read_all_stats shows what a standby has replayed. Anyone can see what its slot holds
// back.
constexpr const char *lag_sql = R"(
    SELECT coalesce(nullif(r.application_name, ''), r.pid::text) AS name,
        pg_current_wal_lsn() - coalesce(r.replay_lsn, s.lsn) AS bytes,
        r.state IS NULL AND s.lsn IS NULL AS is_hidden
    FROM pg_stat_replication r
    LEFT JOIN (
        SELECT active_pid, coalesce(confirmed_flush_lsn, restart_lsn) FROM pg_replication_slots
    ) s (pid, lsn) ON s.pid = r.pid AND r.state IS NULL
    ORDER BY bytes DESC NULLS LAST)";

} // namespace

void OnlineRun::carry_out(const Plan &plan, bool may_split) {
    const size_t count = plan.steps.size();
    const auto first_for_good = std::ranges::find_if(plan.steps, cannot_be_undone);
    for (size_t done = 0; done < count; ++done) {
        const Step &step = plan.steps[done];
        progress_.begin("step " + std::to_string(done + 1) + " of " + std::to_string(count) + ": " +
                            step.title,
                        static_cast<double>(done) / static_cast<double>(count));
        if (step.action == Action::copy || step.action == Action::catch_up) {
            run_batches(step);
            continue;
        }
        if (options_.online && !options_.abort)
            wait_for_standbys();
        if (step.lock_mode.empty()) {
            run_gently(step.command);
            continue;
        }
        run_briefly(step, may_split && cannot_be_undone(step), [&] {
            if (&step == std::to_address(first_for_good))
                require_current(plan);
        });
    }
}

// The plan may be hours old. A migration may since have added a blocker, or a column that is to be
// widened too.
void OnlineRun::require_current(const Plan &plan) {
    std::set<std::string> planned;
    for (const Step &step : plan.steps)
        planned.insert(step.sql);
    const Plan fresh = make_plan_();
    if (fresh.is_blocked() || std::ranges::any_of(fresh.steps, [&](const Step &step) {
            return !planned.contains(step.sql);
        }))
        throw ServerError("the tables have changed since the plan was made", "55000");
}

// `check` is called before the first try, and again after each long wait.
void OnlineRun::run_briefly(const Step &step, bool may_split, const std::function<void()> &check) {
    const std::string command =
        "SET LOCAL lock_timeout = " +
        std::to_string(options_.lock_timeout_ms.value_or(online_lock_timeout_ms)) + "; " +
        step.command;
    check();
    for (int unlucky_tries = 0;;) {
        try {
            const auto started = std::chrono::steady_clock::now();
            connection_.run(command);
            // The clients that have queued get their turn, or one wait would span two steps.
            sleep_for(std::min(time_since(started), longest_pause));
            return;
        } catch (const ServerError &error) {
            if (!is_lock_conflict(error))
                throw;
        }
        if (back_off(step)) {
            check();
            continue;
        }
        if (++unlucky_tries % tries_before_splitting != 0)
            continue;
        if (may_split)
            throw TooManyLocks();
        progress_.wait("a moment when it can lock " + step.relations +
                       "; a longer --lock-timeout may help");
    }
}

void OnlineRun::run_batches(const Step &step) {
    auto pause = 5ms;
    for (int64_t rows = 0;;) {
        wait_for_standbys();
        const Rows batch = run_gently(step.command, {std::to_string(options_.batch_ms)});
        const double done = std::stod(batch.text(0, "done"));
        rows += batch.number(0, "rows");
        if (done >= 1) {
            if (step.action == Action::copy)
                progress_.say("  copied " + std::to_string(rows) + " rows");
            return;
        }
        progress_.advance(done, rows);
        if (step.action == Action::catch_up && batch.number(0, "rows") == 0) {
            if (pause == time_between_looks)
                progress_.wait("the snapshot of " +
                               connection_.run(oldest_snapshot_sql()).text(0, "who"));
            sleep_for(pause);
            pause = std::min(pause * 2, time_between_looks);
        }
    }
}

// Each try makes clients queue, so none is made while a long transaction is sure to spoil it. A
// transaction counts as long if it is still there at the second look. Returns whether there was
// one.
bool OnlineRun::back_off(const Step &step) {
    const std::string readers_too = step.lock_mode == "ACCESS EXCLUSIVE" ? "true" : "false";
    std::optional<std::string> transactions;
    for (int looks = 0;; ++looks) {
        const Rows holders =
            connection_.run(holders_sql(), {step.relations, readers_too, transactions});
        transactions = holders.text(0, "transactions");
        if (transactions->empty() && looks > 0)
            return looks > 1;
        if (transactions->empty())
            transactions = "{}";
        else if (looks > 0)
            progress_.wait(holders.text(0, "who"));
        sleep_for(time_between_looks);
    }
}

// A busy server gets the processor and the disk back for as long as the command had them.
Rows OnlineRun::run_gently(const std::string &command, const Parameters &parameters) {
    const auto started = std::chrono::steady_clock::now();
    Rows result = connection_.run(command, parameters);
    const auto taken = time_since(started);
    const Rows writers = connection_.run("SELECT count(backend_xid) FROM pg_stat_activity");
    if (writers.number(0, "count") > 1)
        sleep_for(std::min(taken, longest_rest));
    return result;
}

void OnlineRun::wait_for_standbys() {
    while (options_.max_lag_bytes > 0) {
        const Rows standbys = connection_.run(lag_sql);
        for (int row = 0; row < standbys.size() && !has_warned_of_standbys_; ++row) {
            if (standbys.text(row, "is_hidden") == "t") {
                progress_.say("warning: the lag of standby " + standbys.text(row, "name") +
                              " is not watched, because this role lacks pg_read_all_stats");
                has_warned_of_standbys_ = true;
            }
        }
        const int64_t lag = standbys.size() == 0 ? 0 : standbys.number(0, "bytes");
        if (lag <= 0 || static_cast<uint64_t>(lag) <= options_.max_lag_bytes)
            return;
        progress_.wait("standby " + standbys.text(0, "name") +
                       ", which lags by more than --max-lag");
        sleep_for(time_between_looks);
    }
}

} // namespace snowflake::cli

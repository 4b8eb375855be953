#include <algorithm>
#include <iostream>
#include <optional>

#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/online.hpp"
#include "cli/plan.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "cli/watcher.hpp"

namespace snowflake::cli {
namespace {

constexpr int most_plans = 10; // in a row, that get no further
constexpr int most_tries = 20;
constexpr std::string_view step_notice = "00SF1";

constexpr const char *safe_path = "SET search_path = pg_catalog, pg_temp";

// No time limit may end a long step, and a backend must notice soon when we are gone.
constexpr const char *common_settings = R"(
    SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
        ('statement_timeout', '0'), ('transaction_timeout', '0'), ('idle_session_timeout', '0'),
        ('default_transaction_isolation', 'read committed'), ('client_min_messages', 'notice'),
        ('standard_conforming_strings', 'on'), ('jit', 'off'), ('tcp_keepalives_idle', '60'),
        ('client_connection_check_interval', CASE WHEN version() ~ 'linux' THEN '200' ELSE '0' END)
    ) wanted (name, value) USING (name))";

// As in a locking run, definitions must print and read back the same. See make_plan.sql.
// The run takes one processor, and leaves the others to the clients.
constexpr const char *online_settings = R"(
    SET lock_timeout = 0; SET quote_all_identifiers = off; SET datestyle = iso;
    SET intervalstyle = postgres; SET extra_float_digits = 1; SET xmloption = content;
    SET array_nulls = on; SET check_function_bodies = off; SET default_tablespace = '';
    SET client_min_messages = warning;
    SET max_parallel_maintenance_workers = 0; SET max_parallel_workers_per_gather = 0)";

// The schema has changed under the plan, or an index build has lost a deadlock.
bool calls_for_a_new_plan(const ServerError &error) {
    return error.code == "55000" || error.code == "2BP01" || error.code == "42P01" ||
           error.code == "42703" || error.code == "42704" || error.code == "0A000" ||
           error.code == "40P01";
}

class Adoption {
public:
    Adoption(const Address &address, const AdoptOptions &options)
        : connection_(address), options_(options) {
        connection_.extension_schema(); // fails unless the extension has our version
        connection_.run(safe_path);
        connection_.run(common_settings);
        if (is_online()) {
            connection_.run(online_settings);
            check_lock_timeout();
        }
    }

    int run() {
        if (options_.script)
            return print_script();
        if (!options_.dry_run)
            shut_out_other_runs();
        const Plan plan = make_plan(false);
        if (options_.dry_run) {
            if (!options_.abort && (!plan.steps.empty() || plan.is_blocked())) {
                print_decisions(std::cout, plan, options_);
                print_unseen(std::cout);
                std::cout << "\nDetails\n";
            }
            if (!plan.steps.empty())
                print_pace();
            std::cout << plan;
        } else {
            for (const Finding &finding : plan.findings)
                std::cerr << finding;
        }

        if (plan.is_blocked()) {
            if (!options_.dry_run)
                print_decisions(std::cerr << '\n', plan, options_);
            std::cerr << "pg_snowflake: error: the plan has blockers, so nothing was changed\n";
            return status_found;
        }
        if (plan.steps.empty()) {
            std::cout << (options_.abort ? "There is no run to abort.\n" : "Nothing to do.\n");
        } else if (!options_.dry_run) {
            is_online() ? run_online(plan) : run_locking(plan);
            if (options_.widen_only)
                std::cout << "Next, restart the application, and run again without --widen-only.\n";
            else if (plan.widens())
                std::cout << "Restart the application now: it may remember the old types.\n";
            std::cout << (options_.abort ? "Aborted.\n" : "Done.\n");
        }
        return status_ok;
    }

private:
    bool is_online() const { return options_.online || options_.abort; }

    // Standard output gets the script and nothing else, so that it can be piped.
    int print_script() {
        const Plan plan = make_plan(false);
        for (const Finding &finding : plan.findings)
            std::cerr << finding;
        if (plan.is_blocked()) {
            print_decisions(std::cerr << '\n', plan, options_);
            std::cerr << "pg_snowflake: error: the plan has blockers, so there is no script\n";
            return status_found;
        }
        std::cout << (plan.calls.empty() ? "-- Nothing to do.\n" : plan.calls.front());
        return status_ok;
    }

    void print_pace() const {
        if (is_online() || options_.lock_timeout_ms)
            std::cout << "It waits at most "
                      << options_.lock_timeout_ms.value_or(online_lock_timeout_ms)
                      << " ms for a lock.\n";
        if (options_.online && !options_.abort) {
            std::cout << "It copies rows in batches of " << options_.batch_ms << " ms.\n";
            if (options_.max_lag_bytes > 0)
                std::cout << "It pauses while a standby lags by over " << options_.max_lag_bytes
                          << " bytes.\n";
        }
    }

    // An online run never waits until a client looks for a deadlock, and is chosen to fail.
    void check_lock_timeout() {
        const int64_t most_ms = connection_
                                    .run("SELECT setting::integer / 2 AS ms FROM pg_settings WHERE "
                                         "name = 'deadlock_timeout'")
                                    .number(0, "ms");
        if (options_.lock_timeout_ms > most_ms)
            throw Failure("--lock-timeout must be at most " + std::to_string(most_ms) +
                          " in an online run, which is half of deadlock_timeout");
    }

    // snowflake_adopt and snowflake_adopt_all take the same lock. The backend of a run that was
    // just killed may need a moment to let go of it.
    void shut_out_other_runs() {
        try {
            connection_.run("SET LOCAL lock_timeout = '2s';"
                            "SELECT pg_advisory_lock('pg_class'::regclass::integer, 0)");
        } catch (const ServerError &error) {
            if (error.code != "55P03")
                throw;
            const Rows other = connection_.run("SELECT min(" + std::string(who_sql) + R"() AS who
                FROM pg_locks l JOIN pg_stat_activity a USING (pid)
                WHERE (l.locktype, l.classid, l.objid, l.objsubid, l.granted, a.datname)
                    = ('advisory', 'pg_class'::regclass, 0, 2, true, current_database()))");
            throw Failure("another adoption is running in this database: " + other.text(0, "who"));
        }
    }

    // The user's own search path finds the tables that the options name.
    Plan make_plan(bool in_parts) {
        if (options_.abort)
            return Plan(connection_.run("SELECT * FROM snowflake_internal.abort_instructions()"));

        const std::string request =
            "snowflake_internal.new_request($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        std::string call = "locking_instructions(" + request + ")";
        if (options_.online)
            call = "online_instructions(" + request + (in_parts ? ", true)" : ", false)");
        else if (options_.script)
            call = "script_instructions(" + request + ", " +
                   (options_.lock_timeout_ms ? std::to_string(*options_.lock_timeout_ms) : "NULL") +
                   ")";
        connection_.run("RESET search_path");
        Plan plan(connection_.run(
            "SELECT * FROM snowflake_internal." + call,
            {to_array(options_.schemas), to_array(options_.tables), to_array(options_.also),
             to_array(options_.skip), options_.widen_suspects ? "true" : "false", options_.layout,
             options_.id_function, to_array(options_.accept),
             options_.widen_only ? "true" : "false", options_.widen_all ? "true" : "false"}));
        connection_.run(safe_path);
        return plan;
    }

    void run_online(Plan plan) {
        try {
            Progress progress;
            const Watcher watcher(connection_, progress);
            bool in_parts = false;
            OnlineRun online(connection_, progress, options_, [&] { return make_plan(in_parts); });
            // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the analyzer follows no catch.
            size_t fewest_steps = plan.steps.size();
            for (int plans = 1;; ++plans) {
                try {
                    online.carry_out(plan, !in_parts);
                    return;
                } catch (const TooManyLocks &) {
                    in_parts = true;
                    progress.say(
                        "  the tables are too busy to lock together: planning smaller swaps");
                } catch (const ServerError &error) {
                    if (!calls_for_a_new_plan(error) || plans >= most_plans)
                        throw;
                    progress.say(std::string("  ") + error.what() + ": planning again");
                }
                plan = make_plan(in_parts);
                if (plan.steps.size() < fewest_steps) {
                    fewest_steps = plan.steps.size();
                    plans = 0;
                }
                for (const Finding &finding : plan.findings)
                    if (finding.is_blocker)
                        throw Failure(finding.object + ": " + finding.detail + ' ' + finding.hint);
            }
        } catch (...) {
            std::cerr << "pg_snowflake: the run has stopped. The same command goes on with it"
                      << (options_.abort ? ".\n" : ", and \"adopt --abort\" undoes it.\n");
            throw;
        }
    }

    void run_locking(const Plan &plan) {
        Progress progress;
        const Watcher watcher(connection_, progress);
        // The server announces each step. Its warnings are those that we have printed.
        double announced = 0;
        connection_.on_notice = [&](const std::string &code, const std::string &message) {
            if (code == step_notice)
                progress.begin(message,
                               std::min(announced++ / static_cast<double>(plan.steps.size()), 1.0));
        };
        if (options_.lock_timeout_ms)
            connection_.run("SET lock_timeout = " + std::to_string(*options_.lock_timeout_ms));
        connection_.run("RESET search_path");
        for (size_t done = 0; done < plan.calls.size(); ++done) {
            if (plan.calls.size() > 1)
                progress.say("transaction " + std::to_string(done + 1) + " of " +
                             std::to_string(plan.calls.size()));
            const double announced_before = announced;
            for (int tries = 1; !try_call(plan.calls[done], tries == most_tries, progress); ++tries)
                announced = announced_before;
        }
        connection_.on_notice = nullptr;
    }

    // Returns false if the call should be made again. Clients take the tables in any order, so the
    // locks may meet theirs in a deadlock. After a timeout, those that have queued get their turn.
    bool try_call(const std::string &call, bool is_last_try, Progress &progress) {
        try {
            connection_.run(call);
            return true;
        } catch (const ServerError &error) {
            const bool has_timed_out = error.code == "55P03" && options_.lock_timeout_ms;
            if (is_last_try || (!has_timed_out && error.code != "40P01"))
                throw;
            progress.say(has_timed_out ? "  no lock within --lock-timeout: trying again"
                                       : "  deadlock detected: trying again");
            if (has_timed_out)
                sleep_for(std::chrono::seconds(1));
            return false;
        }
    }

    Connection connection_;
    const AdoptOptions &options_;
};

} // namespace

int adopt(const Address &address, const AdoptOptions &options) {
    Adoption adoption(address, options);
    catch_interrupts();
    return adoption.run();
}

} // namespace snowflake::cli

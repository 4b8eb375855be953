#include "cli/watcher.hpp"

namespace snowflake::cli {

Watcher::Watcher(Connection &watched, Progress &progress) : watched_(watched), progress_(progress) {
    watched_.on_tick = [this] {
        progress_.redraw();
        if (has_failed_ || Progress::Clock::now() - last_look_ < std::chrono::milliseconds(500))
            return;
        // The run does not depend on this, so it goes on if the server has no connection to spare.
        // An interrupt is left to the watched connection, which must cancel its statement.
        try {
            look();
        } catch (const ServerError &error) {
            has_failed_ = true;
            progress_.say(std::string("  cannot tell whom a step waits for: ") + error.what());
        } catch (const Interrupted &) {
            has_failed_ = true;
        }
        last_look_ = Progress::Clock::now();
    };
}

Watcher::~Watcher() {
    watched_.on_tick = nullptr;
}

void Watcher::look() {
    if (!own_) {
        own_ = watched_.another();
        own_->run("SET search_path = pg_catalog, pg_temp; SET idle_session_timeout = 0");
    }
    const Rows seen =
        own_->run("SELECT (SELECT string_agg(DISTINCT " + std::string(who_sql) + R"(, ', ')
            FROM unnest(pg_blocking_pids($1)) b (pid) LEFT JOIN pg_stat_activity a USING (pid)
        ) AS blockers, p.*
        FROM (SELECT) one LEFT JOIN pg_stat_progress_create_index p ON p.pid = $1)",
                  {std::to_string(watched_.backend_pid())});

    // A wait that is over by the next look is not worth a line.
    const std::string blockers = seen.text(0, "blockers");
    if (!blockers.empty() && blockers == last_blockers_)
        progress_.wait(blockers);
    last_blockers_ = blockers;

    const auto number = [&](const char *column) { return seen.number(0, column); };
    const auto share = [&](const char *done, const char *total) {
        return static_cast<double>(number(done)) / static_cast<double>(number(total));
    };
    if (number("tuples_total") > 0)
        progress_.advance(share("tuples_done", "tuples_total"), number("tuples_done"));
    else if (number("blocks_total") > 0)
        progress_.advance(share("blocks_done", "blocks_total"));
}

} // namespace snowflake::cli

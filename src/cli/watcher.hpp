// Looks on from a second connection while a long statement runs, and reports whom it waits for and
// how far an index build has come.
#pragma once

#include <memory>
#include <string_view>

#include "cli/connection.hpp"
#include "cli/progress.hpp"

namespace snowflake::cli {

// Describes the row `a` of pg_stat_activity, with as much as the role may see of it.
inline constexpr std::string_view who_sql = R"(
    CASE WHEN a.pid IS NULL THEN 'a prepared transaction' ELSE format('process %s (%s)', a.pid,
        concat_ws(', ', coalesce('role ' || a.usename, a.backend_type, 'the server''s own'),
                  nullif(a.application_name, ''),
                  'in a transaction since ' || date_trunc('second', a.xact_start))) END)";

class Watcher {
public:
    Watcher(Connection &watched, Progress &progress);
    ~Watcher();
    Watcher(const Watcher &) = delete;
    Watcher &operator=(const Watcher &) = delete;

private:
    void look();

    Connection &watched_;
    Progress &progress_;
    std::unique_ptr<Connection> own_;
    bool has_failed_ = false;
    std::string last_blockers_;
    Progress::Clock::time_point last_look_ = Progress::Clock::now();
};

} // namespace snowflake::cli

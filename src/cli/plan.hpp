// A plan as the server makes it (src/sql/adopt/client.sql), and how it is printed.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "cli/connection.hpp"

namespace snowflake::cli {

struct Finding {
    std::string kind;
    std::string object;
    std::string detail;
    std::string hint;
};

struct Step {
    std::string action;
    std::string object;
    std::string detail;
    std::string sql;
    std::string relations; // an SQL array of what it locks
    std::string lock_mode; // empty unless it stops writes
    std::string command;
};

struct Plan {
    explicit Plan(const Rows &rows);
    bool is_blocked() const;

    std::vector<Finding> findings;
    std::vector<Step> steps;
    std::vector<std::string> calls; // in a locking run, these carry the steps out
    std::string total;
};

Finding read_finding(const Rows &rows, int row);
std::ostream &operator<<(std::ostream &out, const Finding &finding);
std::ostream &operator<<(std::ostream &out, const Plan &plan);

} // namespace snowflake::cli

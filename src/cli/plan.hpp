// A plan as the server makes it (src/adopt/plan/locking_instructions.sql).
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "cli/connection.hpp"

namespace snowflake::cli {

struct Finding {
    bool is_blocker;
    std::string object;
    std::string detail;
    std::string hint;
    std::string remedy; // in a plan: "widen", "accept" or "mend"
};

// Those labels of the server's step_action that the program must tell from the others.
enum class Action : std::uint8_t { catch_up, copy, set_default, swap, widen, other };

struct Step {
    Action action;
    std::string title; // the action and the object, in words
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
    bool widens() const;

    std::vector<Finding> findings;
    std::vector<Step> steps;
    std::vector<std::string> calls; // these carry out a locking run, or the one is a script
    std::string total;
};

Finding read_finding(const Rows &rows, int row, const std::string &remedy = {});
std::ostream &operator<<(std::ostream &out, const Finding &finding);
std::ostream &operator<<(std::ostream &out, const Plan &plan);

} // namespace snowflake::cli

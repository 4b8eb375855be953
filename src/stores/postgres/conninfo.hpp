// Splits a libpq connection string into its hosts. libpq always begins at the first, and so never
// leaves a deposed primary that accepts connections but can no longer commit.
#pragma once

#include <string>
#include <vector>

namespace snowflake::postgres {

// An empty member leaves the choice to libpq.
struct Host {
    std::string name{};
    std::string address{};
    std::string port{};

    bool is_socket() const { return name.starts_with('/') || name.starts_with('@'); }
};

struct Conninfo {
    std::vector<Host> hosts{}; // at least one
    std::vector<std::pair<std::string, std::string>> others{};
};

// Takes in the service file and the environment too. Throws RequestFailed, with a text that cannot
// hold part of a password.
Conninfo parse_conninfo(const std::string &text);

} // namespace snowflake::postgres

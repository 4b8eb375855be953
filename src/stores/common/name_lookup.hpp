// Finds a host's addresses within a time limit. libpq and ZooKeeper's client would both wait for as
// long as the resolver takes, and hold up a stop of the server, so they are given addresses only.
#pragma once

#include "stores/common/request.hpp"

#include <future>

namespace snowflake::stores {

class NameLookup {
public:
    // Begins at once, so that several can run side by side.
    explicit NameLookup(const std::string &host);

    // At least one, in numeric form. Call it once. Throws RequestFailed.
    std::vector<std::string> addresses(const Deadline &deadline);

private:
    std::string complaint_;
    std::future<std::vector<std::string>> answer_;
};

} // namespace snowflake::stores

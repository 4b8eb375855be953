// Finds a host's addresses within a time limit. libpq and ZooKeeper's client would both wait for as
// long as the resolver takes, so they are given addresses only.
#pragma once

#include "stores/common/request.hpp"

#include <future>

namespace snowflake::stores {

class NameLookup {
public:
    // Begins at once, so that several can run side by side.
    explicit NameLookup(std::string host);

    // At least one, in numeric form. Call it once. Throws RequestFailed.
    std::vector<std::string> addresses(const Deadline &deadline);

private:
    struct Answer {
        int error = 0;
        std::vector<std::string> addresses{};
    };

    static Answer look_up(const std::string &host, int flags);

    std::string host_;
    std::future<Answer> answer_;
};

} // namespace snowflake::stores

// A connection to the registry's database that never blocks past a deadline. Each function throws
// RequestFailed, after which the connection must be dropped, unless the failure is an SqlError.
#pragma once

#include "stores/common/request.hpp"
#include "stores/postgres/client_headers.hpp"
#include "stores/postgres/conninfo.hpp"

#include <array>
#include <memory>

namespace snowflake::postgres {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

class SqlError : public stores::RequestFailed {
public:
    SqlError(const std::string &text, std::string_view sqlstate);

    bool is(std::string_view sqlstate) const;

private:
    std::array<char, 6> sqlstate_{};
};

class Connection {
public:
    // Connects to the first of the hosts that answers and accepts writes. It begins at `next_host`,
    // which it leaves at the host that answered, or at the next to try.
    static std::unique_ptr<Connection> to_primary(const Conninfo &conninfo, size_t &next_host,
                                                  const stores::Deadline &deadline);

    Connection(const Conninfo &conninfo, const Host &host, const stores::Deadline &deadline);
    Connection(const Connection &) = delete; // libpq holds our address
    Connection &operator=(const Connection &) = delete;
    ~Connection() = default;

    // Sends the statements in one message, which makes them one transaction. So we can never stall
    // with a lock held, and leave nothing behind in a pooler's session. Returns the last result.
    // A warning counts as an error, since it is all that tells of a commit that no standby has.
    Result run(const std::string &statements, const stores::Deadline &deadline);

    std::string quote(std::string_view text);

    // Whether the address is a Unix socket or the loopback interface.
    bool is_local() const;

private:
    static void note_warning(void *self, const PGresult *notice) noexcept;
    Result await_results(const stores::Deadline &deadline);
    bool await_socket(short events, const stores::Deadline &deadline) const;
    void cancel() const;
    [[noreturn]] void fail() const;

    std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, PQfinish};
    std::string warning_;
};

} // namespace snowflake::postgres

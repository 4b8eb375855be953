// A connection whose statements can be interrupted, and watched while they run.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <libpq-fe.h>

#include "cli/commands.hpp"

namespace snowflake::cli {

struct Interrupted : std::exception {};

// The code is empty if the connection was lost.
struct ServerError : Failure {
    ServerError(const std::string &message, std::string sqlstate)
        : Failure(message), code(std::move(sqlstate)) {}
    std::string code;
};

// From now on, SIGINT and SIGTERM cancel the running statement, and Interrupted is thrown.
void catch_interrupts();
void sleep_for(std::chrono::milliseconds time);

using Parameters = std::vector<std::optional<std::string>>;

// The text of an SQL array, or NULL if there are no entries.
std::optional<std::string> to_array(const std::vector<std::string> &entries);

class Rows {
public:
    explicit Rows(PGresult *result) : result_(result, PQclear) {}

    int size() const { return PQntuples(result_.get()); }
    // NULL reads as an empty text, or as 0.
    std::string text(int row, const char *column) const;
    int64_t number(int row, const char *column) const;

private:
    std::unique_ptr<PGresult, void (*)(PGresult *)> result_;
};

class Connection {
public:
    explicit Connection(const Address &address);
    Connection(const Connection &) = delete;
    Connection &operator=(const Connection &) = delete;

    // A second connection to the very server that this one reached.
    std::unique_ptr<Connection> another() const;

    // Without parameters there may be several statements. They are sent together and run as one
    // transaction, so a client that stalls cannot leave their locks held.
    Rows run(const std::string &sql, const Parameters &parameters = {});

    // The quoted name of the extension's schema. Fails unless the extension has our version.
    std::string extension_schema();

    int backend_pid() const { return PQbackendPID(connection_.get()); }

    std::function<void()> on_tick; // called a few times a second while a statement runs
    std::function<void(const std::string &code, const std::string &message)> on_notice;

private:
    Connection() = default;
    void open(std::vector<const char *> keys, std::vector<const char *> values, bool expand);
    void await_result();
    [[noreturn]] void fail(const PGresult *result) const;

    std::unique_ptr<PGconn, void (*)(PGconn *)> connection_{nullptr, PQfinish};
};

} // namespace snowflake::cli

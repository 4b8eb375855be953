#include "cli/connection.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include <poll.h>
#include <unistd.h>

#include "core/support/ascii.hpp"

namespace snowflake::cli {
namespace {

constexpr int tick_ms = 200;

volatile std::sig_atomic_t interrupted = 0;

void check_for_interrupt() {
    if (interrupted != 0)
        throw Interrupted();
}

// libpq puts advice on lines of its own, each indented by a tab.
std::string one_line(std::string_view message) {
    std::string line;
    for (const char c : core::trim(message, core::ascii_spaces))
        if (c != '\t')
            line += c == '\n' ? ' ' : c;
    return line;
}

void receive_notice(void *connection, const PGresult *notice) {
    const auto &handler = static_cast<Connection *>(connection)->on_notice;
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    const char *code = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    if (handler && code != nullptr && message != nullptr)
        handler(code, message);
}

} // namespace

void catch_interrupts() {
    // A second signal ends the program at once, in case the server does not answer.
    struct sigaction action = {};
    action.sa_handler = [](int) { interrupted = 1; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM})
        sigaction(signal, &action, nullptr);
}

void sleep_for(std::chrono::milliseconds time) {
    poll(nullptr, 0, static_cast<int>(time.count()));
    check_for_interrupt();
}

std::optional<std::string> to_array(const std::vector<std::string> &entries) {
    if (entries.empty())
        return std::nullopt;
    std::string array;
    for (const std::string &entry : entries) {
        array += array.empty() ? "{\"" : ",\"";
        for (const char c : entry)
            array += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
        array += '"';
    }
    return array + '}';
}

std::string Rows::text(int row, const char *column) const {
    const int number = PQfnumber(result_.get(), column);
    if (number < 0 || row >= size())
        throw Failure(std::string("the server's answer has no ") + column);
    return PQgetvalue(result_.get(), row, number);
}

int64_t Rows::number(int row, const char *column) const {
    return std::strtoll(text(row, column).c_str(), nullptr, 10);
}

Connection::Connection(const Address &address) {
    const auto connect = [&](const char *password) {
        // A connection string in dbname overrules what stands before it.
        open({"fallback_application_name", "client_encoding", "keepalives_idle", "host", "port",
              "user", "password", "dbname"},
             {"pg_snowflake", std::getenv("PGCLIENTENCODING") != nullptr ? nullptr : "auto", "60",
              address.host.c_str(), address.port.c_str(), address.user.c_str(), password,
              address.dbname.c_str()},
             true);
    };
    try {
        connect(nullptr);
    } catch (const ServerError &) {
        if (PQconnectionNeedsPassword(connection_.get()) == 0 || isatty(STDIN_FILENO) == 0)
            throw;
        connect(getpass("Password: "));
    }
}

void Connection::open(std::vector<const char *> keys, std::vector<const char *> values,
                      bool expand) {
    keys.push_back(nullptr);
    values.push_back(nullptr);
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), expand ? 1 : 0));
    if (PQstatus(connection_.get()) != CONNECTION_OK)
        fail(nullptr);
    PQsetNoticeReceiver(connection_.get(), receive_notice, this);
}

std::unique_ptr<Connection> Connection::another() const {
    PGconn *const mine = connection_.get();
    const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption *)> options(PQconninfo(mine),
                                                                                  PQconninfoFree);
    std::vector<const char *> keys;
    std::vector<const char *> values;
    for (const PQconninfoOption *each = options.get(); each != nullptr && each->keyword != nullptr;
         ++each) {
        keys.push_back(each->keyword);
        values.push_back(each->val);
    }
    keys.insert(keys.end(), {"host", "hostaddr", "port", "connect_timeout"});
    values.insert(values.end(), {PQhost(mine), PQhostaddr(mine), PQport(mine), "5"});

    std::unique_ptr<Connection> other(new Connection());
    other->open(keys, values, false);
    return other;
}

void Connection::fail(const PGresult *result) const {
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (code == nullptr || primary == nullptr)
        throw ServerError(one_line(PQerrorMessage(connection_.get())), "");

    std::string message = primary;
    for (const int field : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT})
        if (const char *more = PQresultErrorField(result, field))
            message += (message.ends_with('.') ? " " : ". ") + std::string(more);
    throw ServerError(message, code);
}

void Connection::await_result() {
    PGconn *const connection = connection_.get();
    while (PQisBusy(connection) != 0) {
        // A request to cancel is lost if it comes between two statements, so it is repeated.
        if (interrupted != 0) {
            const std::unique_ptr<PGcancel, void (*)(PGcancel *)> cancel(PQgetCancel(connection),
                                                                         PQfreeCancel);
            std::array<char, 256> ignored{};
            PQcancel(cancel.get(), ignored.data(), ignored.size());
        }
        pollfd socket = {PQsocket(connection), POLLIN, 0};
        if (poll(&socket, 1, tick_ms) == 0 && interrupted == 0 && on_tick)
            on_tick();
        if (PQconsumeInput(connection) == 0)
            return;
    }
}

Rows Connection::run(const std::string &sql, const Parameters &parameters) {
    check_for_interrupt();
    PGconn *const connection = connection_.get();
    std::vector<const char *> values;
    for (const auto &parameter : parameters)
        values.push_back(parameter ? parameter->c_str() : nullptr);
    const int sent =
        values.empty() ? PQsendQuery(connection, sql.c_str())
                       : PQsendQueryParams(connection, sql.c_str(), static_cast<int>(values.size()),
                                           nullptr, values.data(), nullptr, nullptr, 0);
    if (sent == 0)
        fail(nullptr);

    // The first error is the one that says why, and otherwise the last result counts.
    Rows kept(nullptr);
    const PGresult *error = nullptr;
    for (;;) {
        await_result();
        PGresult *const result = PQgetResult(connection);
        if (result == nullptr)
            break;
        Rows next(result);
        if (error != nullptr)
            continue;
        kept = std::move(next);
        if (PQresultStatus(result) == PGRES_FATAL_ERROR)
            error = result;
    }
    if (error != nullptr) {
        check_for_interrupt();
        fail(error);
    }
    return kept;
}

std::string Connection::extension_schema() {
    // This runs under the user's search path, where a stranger may have put an operator.
    const Rows found = run(R"(
        SELECT extnamespace::pg_catalog.regnamespace AS schema, extversion AS version
        FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'snowflake')");
    const std::string database = std::string("database \"") + PQdb(connection_.get()) + '"';
    if (found.size() == 0)
        throw Failure(database + " lacks the extension: run CREATE EXTENSION snowflake");
    if (found.text(0, "version") != SNOWFLAKE_VERSION)
        throw Failure(database + " has version " + found.text(0, "version") +
                      " of the extension, and this program needs " SNOWFLAKE_VERSION
                      ": see ALTER EXTENSION snowflake UPDATE");
    return found.text(0, "schema");
}

} // namespace snowflake::cli

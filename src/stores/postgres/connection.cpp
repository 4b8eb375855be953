// The calls into libpq.
#include "stores/postgres/connection.hpp"

#include "stores/common/background.hpp"
#include "stores/common/files.hpp"
#include "stores/common/name_lookup.hpp"

#include <poll.h>
#include <utility>

namespace snowflake::postgres {
namespace {

using stores::Deadline;
using stores::RequestFailed;

std::string field(const PGresult *result, int code) {
    const char *text = PQresultErrorField(result, code);
    return text != nullptr ? text : "";
}

// The lines that follow are general advice.
std::string first_line(std::string_view message) {
    return std::string{message.substr(0, message.find('\n'))};
}

// A name may stand for several servers, of which only one is the primary.
std::vector<Host> each_address_of(const Host &host, const Deadline &deadline) {
    if (host.name.empty() || host.is_socket() || !host.address.empty())
        return {host};
    std::vector<Host> hosts;
    for (std::string &address : stores::NameLookup(host.name).addresses(deadline))
        hosts.push_back({host.name, std::move(address), host.port});
    return hosts;
}

void append(std::string &errors, const RequestFailed &failure) {
    errors.append(errors.empty() ? "" : "; ").append(failure.what());
}

// Each round through the hosts begins at another address, since the first may accept us in vain.
std::unique_ptr<Connection> connect_to(const Conninfo &conninfo, const Host &host, size_t round,
                                       const Deadline &deadline) {
    std::vector<Host> addresses = each_address_of(host, deadline);
    const auto first = static_cast<ptrdiff_t>(round % addresses.size());
    std::rotate(addresses.begin(), addresses.begin() + first, addresses.end());
    std::string errors;
    for (const Host &address : addresses) {
        try {
            const bool is_last = &address == &addresses.back();
            return std::make_unique<Connection>(conninfo, address,
                                                is_last ? deadline : deadline.halved());
        } catch (const RequestFailed &failure) {
            append(errors, failure);
        }
    }
    throw RequestFailed(errors);
}

} // namespace

SqlError::SqlError(const std::string &text, std::string_view sqlstate) : RequestFailed(text) {
    sqlstate.copy(sqlstate_.data(), sqlstate_.size() - 1);
}

bool SqlError::is(std::string_view sqlstate) const {
    return sqlstate == sqlstate_.data();
}

std::unique_ptr<Connection> Connection::to_primary(const Conninfo &conninfo, size_t &next_host,
                                                   const Deadline &deadline) {
    const size_t count = conninfo.hosts.size();
    std::string errors;
    for (size_t tried = 0; tried == 0 || (tried < count && !deadline.has_passed()); tried++) {
        try {
            return connect_to(conninfo, conninfo.hosts[next_host % count], next_host / count,
                              tried + 1 == count ? deadline : deadline.halved());
        } catch (const RequestFailed &failure) {
            append(errors, failure);
            next_host++;
        }
    }
    throw RequestFailed(errors);
}

Connection::Connection(const Conninfo &conninfo, const Host &host, const Deadline &deadline) {
    std::vector<const char *> keywords;
    std::vector<const char *> values;
    const auto set = [&](const char *keyword, const char *value) {
        keywords.push_back(keyword);
        values.push_back(value);
    };
    // A later value overrides an earlier one, and an empty one is ignored.
    set("fallback_application_name", "snowflake registry");
    set("sslpassword", "none"); // fail on an encrypted key, rather than ask the terminal
    for (const auto &[keyword, value] : conninfo.others) {
        if (keyword == "sslrootcert" || keyword == "sslcrl" || keyword == "sslcert")
            stores::require_regular_file(value);
        set(keyword.c_str(), value.c_str());
    }
    set("host", host.name.c_str());
    set("hostaddr", host.address.c_str());
    set("port", host.port.c_str());
    set("client_encoding", "UTF8");
    set("target_session_attrs", "read-write");
    set(nullptr, nullptr);

    handle_.reset(PQconnectStartParams(keywords.data(), values.data(), /*expand_dbname=*/0));
    if (PQstatus(handle_.get()) == CONNECTION_BAD)
        fail();
    PQsetNoticeReceiver(handle_.get(), note_warning, this);
    for (auto status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;) {
        if (await_socket(status == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline))
            status = PQconnectPoll(handle_.get());
        if (status == PGRES_POLLING_FAILED)
            fail();
    }
    if (PQsetnonblocking(handle_.get(), 1) != 0)
        fail();
}

Result Connection::run(const std::string &statements, const Deadline &deadline) {
    PGconn *handle = handle_.get();
    warning_.clear();
    if (PQsendQuery(handle, statements.c_str()) == 0)
        fail();

    Result last = await_results(deadline);
    if (!warning_.empty())
        throw SqlError(warning_, "01000");
    const ExecStatusType status = PQresultStatus(last.get());
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK)
        return last;
    const std::string sqlstate = field(last.get(), PG_DIAG_SQLSTATE);
    if (sqlstate.empty() || PQstatus(handle) != CONNECTION_OK)
        fail();
    throw SqlError(field(last.get(), PG_DIAG_MESSAGE_PRIMARY), sqlstate);
}

// Neither statement_timeout nor a closed connection ends a commit's wait for a standby, during
// which it keeps its locks. So we cancel it, early enough to hear the server's answer.
Result Connection::await_results(const Deadline &deadline) {
    PGconn *handle = handle_.get();
    const Deadline patience = deadline.sparing_one_in(6);
    bool cancelled = false;
    Result last{nullptr, PQclear};
    for (;;) {
        while (PQisBusy(handle) != 0) {
            if (patience.has_passed() && !std::exchange(cancelled, true))
                cancel();
            const int unsent = PQflush(handle);
            // We read even if the socket is silent: libpq may have left part of a TLS record.
            if (unsent >= 0)
                await_socket(unsent > 0 ? POLLIN | POLLOUT : POLLIN, deadline);
            if (unsent < 0 || PQconsumeInput(handle) == 0)
                fail();
        }
        PGresult *next = PQgetResult(handle);
        if (next == nullptr)
            return last;
        last.reset(next);
    }
}

// PQcancel() blocks, and its successor takes libpq 17. The tick is for a process that is exiting.
void Connection::cancel() const {
    const std::shared_ptr<PGcancel> request{PQgetCancel(handle_.get()), PQfreeCancel};
    stores::in_background([request] {
        std::array<char, 256> ignored{};
        PQcancel(request.get(), ignored.data(), ignored.size());
    }).wait_for(stores::tick);
}

std::string Connection::quote(std::string_view text) {
    const std::unique_ptr<char, decltype(&PQfreemem)> quoted{
        PQescapeLiteral(handle_.get(), text.data(), text.size()), PQfreemem};
    if (!quoted)
        fail();
    return quoted.get();
}

bool Connection::is_local() const {
    const std::string_view address = PQhostaddr(handle_.get());
    return address.empty() || address.starts_with("127.") || address == "::1";
}

void Connection::note_warning(void *self, const PGresult *notice) noexcept {
    if (field(notice, PG_DIAG_SEVERITY_NONLOCALIZED) != "WARNING")
        return;
    // This warning has no SQLSTATE of its own, and its words blame the user who cancelled.
    static_cast<Connection *>(self)->warning_ =
        field(notice, PG_DIAG_SOURCE_FILE) == "syncrep.c"
            ? "no synchronous standby has confirmed the commit; check the registry's standbys"
            : field(notice, PG_DIAG_MESSAGE_PRIMARY);
}

// Waits for a tick at most, and says whether the socket is ready.
bool Connection::await_socket(short events, const Deadline &deadline) const {
    const std::string complaint =
        std::string{PQhost(handle_.get())} + ":" + PQport(handle_.get()) + ": timed out";
    pollfd socket{PQsocket(handle_.get()), events, 0};
    return poll(&socket, 1, static_cast<int>(deadline.next_wait(complaint).count())) > 0;
}

void Connection::fail() const {
    throw RequestFailed(first_line(PQerrorMessage(handle_.get())));
}

} // namespace snowflake::postgres

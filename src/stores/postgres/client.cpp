// The registry's requests, in SQL. A record is a row, and its alive key is a time on that row, by
// the clock of the registry's server.
#include "stores/postgres/client.hpp"

#include "stores/postgres/connection.hpp"

#include <charconv>
#include <random>
#include <utility>

namespace snowflake::postgres {
namespace {

using core::StoreEntry;
using core::StoreReply;
using core::StoreStatus;
using stores::Deadline;
using stores::reply_to;
using stores::RequestFailed;

constexpr std::string_view undefined_table = "42P01";
constexpr std::string_view query_canceled = "57014";

// The lock's number spells "snowflak". A second table would be a second registry, so a role that
// does not see the first must not make one. The first swap's commit takes this one to the standbys.
constexpr const char *create_table = R"(
SET LOCAL synchronous_commit = local;
SELECT pg_advisory_xact_lock(8317708120410055019);
DO $$
DECLARE
    home name := (SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
                  WHERE relname = 'snowflake_registry' AND relkind = 'r' AND relpersistence <> 't'
                  LIMIT 1);
BEGIN
    IF home IS NULL THEN
        CREATE TABLE snowflake_registry (
            key text COLLATE "C" PRIMARY KEY,
            record text NOT NULL,
            lease bigint,
            alive_until timestamptz
        );
        COMMENT ON TABLE snowflake_registry IS
            'who may use each snowflake worker id, and until when; never change or remove a row';
    ELSIF home <> ALL (current_schemas(false)) THEN
        RAISE 'table snowflake_registry is in schema "%", which is not on this role''s search path',
            home;
    END IF;
END $$)";

// A client that died while its commit waited for a standby has left its row locked. A living one
// would have given up by now. This matches only statements that run() has sent.
constexpr const char *cancel_abandoned_commits = R"(
SELECT pg_cancel_backend(pid) FROM pg_stat_activity
WHERE wait_event = 'SyncRep' AND usename = current_user AND datname = current_database()
  AND query LIKE 'SET TRANSACTION %; SET LOCAL statement_timeout = % snowflake_registry %'
  AND query_start < now() - interval '3 s')";

// A lease is stored only on its rows. Its id is a random number followed by its length in seconds,
// so that it needs no state here either, and outlives the store that granted it.
constexpr int ttl_bits = 24;

int64_t ttl_of(int64_t lease) {
    return lease & ((int64_t{1} << ttl_bits) - 1);
}

std::string expiry_of(int64_t lease) {
    return "now() + interval '" + std::to_string(ttl_of(lease)) + " s'";
}

// This writes the row even if the comparison fails. It thus answers with the newest value, and that
// value has reached the synchronous standbys, even if an earlier write's commit was interrupted.
std::string swap_statement(Connection &connection, const core::StoreSwap &swap) {
    const std::string key = connection.quote(swap.key);
    const std::string value = connection.quote(swap.value);
    const std::string lease = swap.lease ? std::to_string(*swap.lease) : "NULL";
    const std::string expiry = swap.lease ? expiry_of(*swap.lease) : "NULL";
    if (!swap.expected)
        return "INSERT INTO snowflake_registry AS r (key, record, lease, alive_until) VALUES (" +
               key + ", " + value + ", " + lease + ", " + expiry +
               ") ON CONFLICT (key) DO UPDATE SET record = r.record RETURNING record";

    const std::string expected = connection.quote(*swap.expected);
    const auto set = [&](const std::string &column, const std::string &to) {
        return column + " = CASE record WHEN " + expected + " THEN " + to + " ELSE " + column +
               " END";
    };
    return "UPDATE snowflake_registry SET " + set("record", value) + ", " + set("lease", lease) +
           ", " + set("alive_until", expiry) + " WHERE key = " + key + " RETURNING record";
}

std::string_view text_at(const Result &result, int row, int column) {
    const char *text = PQgetvalue(result.get(), row, column);
    if (text == nullptr)
        throw RequestFailed("could not understand the server's reply");
    return text;
}

class PostgresStore final : public core::RegistryStore {
public:
    explicit PostgresStore(core::StoreOptions options) : options_(std::move(options)) {}

    StoreReply<std::vector<StoreEntry>> read(const std::string &from,
                                             const std::string &until) override {
        return reply_to([&]() -> StoreReply<std::vector<StoreEntry>> {
            const Result rows = transact([&](Connection &connection) {
                return "SELECT key, left(record, " + std::to_string(stores::max_value_size) +
                       "), alive_until > now() FROM snowflake_registry WHERE key >= " +
                       connection.quote(from) + " AND key < " + connection.quote(until);
            });
            std::vector<StoreEntry> entries;
            for (int row = 0; row < PQntuples(rows.get()); row++) {
                const std::string key{text_at(rows, row, 0)};
                entries.push_back({key, std::string{text_at(rows, row, 1)}});
                if (text_at(rows, row, 2) == "t")
                    entries.push_back({key + std::string{core::alive_suffix}, ""});
            }
            return {.value = std::move(entries)};
        });
    }

    StoreReply<std::optional<std::string>>
    compare_and_swap(const core::StoreSwap &request) override {
        return reply_to([&]() -> StoreReply<std::optional<std::string>> {
            const Result rows = transact([&](Connection &connection) {
                return "SET LOCAL synchronous_commit = on; "
                       "SET LOCAL client_min_messages = warning; " +
                       swap_statement(connection, request);
            });
            if (PQntuples(rows.get()) == 0)
                return {};
            return {.value = std::string{text_at(rows, 0, 0)}};
        });
    }

    StoreReply<int64_t> grant_lease(int64_t ttl_s) override {
        const uint64_t random = uint64_t{random_()} << 32 | random_();
        return {.value = static_cast<int64_t>(random >> (ttl_bits + 1) << ttl_bits) | ttl_s};
    }

    // Safety does not depend on a lease, so this waits for neither the disk nor a standby.
    StoreReply<int64_t> keep_alive(int64_t lease) override {
        return reply_to([&]() -> StoreReply<int64_t> {
            const Result rows = transact([&](Connection & /*connection*/) {
                return "SET LOCAL synchronous_commit = off; "
                       "UPDATE snowflake_registry SET alive_until = " +
                       expiry_of(lease) + " WHERE lease = " + std::to_string(lease) +
                       " AND alive_until > now() RETURNING 1";
            });
            if (PQntuples(rows.get()) == 0)
                return {.status = StoreStatus::no_such_lease};
            return {.value = ttl_of(lease)};
        });
    }

    std::optional<int64_t> local_server_started_us() const override { return started_us_; }

private:
    // A connection that has stood idle may have been closed by a restart, a pooler or a firewall.
    // So a failure on an old one is tried again on a new one. Every request may be applied twice.
    template <typename Statement>
    Result transact(const Statement &statement) {
        const Deadline deadline(options_);
        for (;;) {
            const bool is_old = connection_ != nullptr;
            try {
                if (!is_old)
                    connect(deadline);
                return run_on_table(statement(*connection_), deadline);
            } catch (const RequestFailed &failure) {
                const bool was_connected = std::exchange(connection_, nullptr) != nullptr;
                if (is_old && !deadline.has_passed() &&
                    dynamic_cast<const SqlError *>(&failure) == nullptr)
                    continue;
                // A deposed primary, or a pooler without its server, may accept us for ever.
                if (was_connected)
                    next_host_++;
                throw;
            }
        }
    }

    void connect(const Deadline &deadline) {
        connection_ =
            Connection::to_primary(parse_conninfo(options_.endpoints), next_host_, deadline);
        started_us_.reset();
        if (!connection_->is_local())
            return;
        const Result row =
            run("SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::bigint", deadline);
        const std::string_view text = text_at(row, 0, 0);
        std::from_chars(text.data(), text.data() + text.size(), started_us_.emplace());
    }

    Result run_on_table(const std::string &statement, const Deadline &deadline) {
        try {
            return run(statement, deadline);
        } catch (const SqlError &error) {
            if (error.is(query_canceled)) {
                run(cancel_abandoned_commits, deadline);
                throw SqlError("the statement timed out, perhaps waiting for a lock",
                               query_canceled);
            }
            if (!error.is(undefined_table))
                throw;
        }
        run(create_table, deadline);
        return run(statement, deadline);
    }

    // The server gives up before we do, so that no backend stays waiting at a locked table even if
    // our cancel cannot reach it.
    Result run(const std::string &statement, const Deadline &deadline) {
        return connection_->run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
                                "SET LOCAL statement_timeout = " +
                                    std::to_string(options_.timeout_ms * 2 / 3) + "; " + statement,
                                deadline);
    }

    core::StoreOptions options_;
    std::random_device random_;
    size_t next_host_ = 0; // we stay with a host until it fails
    std::unique_ptr<Connection> connection_;
    std::optional<int64_t> started_us_;
};

} // namespace

std::unique_ptr<core::RegistryStore> open_store(const core::StoreOptions &options) {
    return std::make_unique<PostgresStore>(options);
}

// libpq has no function for this, but it asks that library for any hash.
void start_tls_library() {
    PQfreemem(PQencryptPassword("", ""));
}

} // namespace snowflake::postgres

// The registry's requests, on ZooKeeper. A record is a persistent node, and its alive key is an
// ephemeral child. All of a store's leases share its one session, and end with it.
#include "stores/zookeeper/client.hpp"

#include "stores/common/files.hpp"
#include "stores/zookeeper/session.hpp"

#include <array>
#include <map>
#include <random>
#include <utility>

namespace snowflake::zookeeper {
namespace {

using core::StoreEntry;
using core::StoreReply;
using core::StoreStatus;
using std::chrono::milliseconds;
using stores::Deadline;
using stores::reply_to;
using stores::RequestFailed;

// Until there is a lease.
constexpr milliseconds reading_session_timeout{2000};
constexpr int any_version = -1;

[[noreturn]] void fail(int code, const std::string &path) {
    const std::string node = "node \"" + path + "\"";
    if (code == ZNOAUTH)
        throw RequestFailed("access to " + node +
                            " is denied; check the user and the password, and give the nodes a new "
                            "password before the servers");
    if (code == ZBADARGUMENTS)
        throw RequestFailed(node + " is not a valid path; check the prefix");
    throw RequestFailed(node + ": " + zerror(code));
}

bool exists(const Node &node, const std::string &path) {
    if (node.code != ZOK && node.code != ZNONODE)
        fail(node.code, path);
    return node.code == ZOK;
}

// Keeps references to its arguments.
class Transaction {
public:
    // With a user, everyone may read the new nodes, and only that user may change them.
    explicit Transaction(bool has_user) : acl_(has_user ? &guarded_ : &ZOO_OPEN_ACL_UNSAFE) {}
    Transaction(const Transaction &) = delete;
    Transaction &operator=(const Transaction &) = delete;
    ~Transaction() = default;

    void create(const std::string &path, std::string_view value, int mode) {
        zoo_create_op_init(&operations_.emplace_back(), path.c_str(), value.data(),
                           static_cast<int>(value.size()), acl_, mode, nullptr, 0);
    }
    void set(const std::string &path, std::string_view value, int32_t version) {
        zoo_set_op_init(&operations_.emplace_back(), path.c_str(), value.data(),
                        static_cast<int>(value.size()), version, nullptr);
    }
    void remove(const std::string &path) {
        zoo_delete_op_init(&operations_.emplace_back(), path.c_str(), any_version);
    }

    // Returns false if someone else has changed one of the nodes first.
    bool commit(Session &session, const std::string &path, const Deadline &deadline) const {
        const int code = session.commit(operations_, deadline);
        if (code != ZOK && code != ZBADVERSION && code != ZNODEEXISTS && code != ZNONODE)
            fail(code, path);
        return code == ZOK;
    }

private:
    std::array<ACL, 2> rules_{
        {{ZOO_PERM_ALL, ZOO_AUTH_IDS}, {ZOO_PERM_READ, ZOO_ANYONE_ID_UNSAFE}}};
    ACL_vector guarded_{static_cast<int32_t>(rules_.size()), rules_.data()};
    const ACL_vector *acl_;
    std::vector<zoo_op_t> operations_;
};

class ZooKeeperStore final : public core::RegistryStore {
public:
    explicit ZooKeeperStore(core::StoreOptions options) : options_(std::move(options)) {}

    StoreReply<std::vector<StoreEntry>> read(const std::string &from,
                                             const std::string &until) override {
        return request([&](const Deadline &deadline) -> StoreReply<std::vector<StoreEntry>> {
            const std::vector<std::string> keys = keys_between(from, until, deadline);
            std::vector<Node> nodes = session_->get(keys, deadline);
            std::vector<StoreEntry> entries;
            for (size_t i = 0; i < keys.size(); i++)
                if (exists(nodes[i], keys[i]))
                    entries.push_back({keys[i], std::move(nodes[i].value)});
            return {.value = std::move(entries)};
        });
    }

    StoreReply<std::optional<std::string>> compare_and_swap(const core::StoreSwap &swap) override {
        return request([&](const Deadline &deadline) -> StoreReply<std::optional<std::string>> {
            for (;; (void)deadline.next_wait()) {
                const std::vector<Node> nodes = session_->get({swap.key, swap.alive_key}, deadline);
                const auto stored =
                    exists(nodes[0], swap.key) ? std::optional{nodes[0].value} : std::nullopt;
                if (stored != swap.expected)
                    return {.value = stored};
                if (swap.lease && !leases_.contains(*swap.lease))
                    return {.status = StoreStatus::no_such_lease};
                if (write(swap, nodes[0], nodes[1], deadline))
                    return {.value = swap.value};
            }
        });
    }

    StoreReply<int64_t> grant_lease(int64_t ttl_s) override {
        const milliseconds ttl{std::min<int64_t>(ttl_s * 1000, INT32_MAX / 2)};
        if (std::exchange(session_timeout_, ttl) != ttl)
            session_.reset();
        return request([&](const Deadline & /*deadline*/) -> StoreReply<int64_t> {
            const auto lease = static_cast<int64_t>((uint64_t{random_()} << 32 | random_()) >> 1);
            leases_[lease] = Deadline::Clock::now() + ttl;
            return {.value = lease};
        });
    }

    StoreReply<int64_t> keep_alive(int64_t lease) override {
        if (!leases_.contains(lease)) // then no session need be opened to find out
            return {.status = StoreStatus::no_such_lease};
        return request([&](const Deadline & /*deadline*/) -> StoreReply<int64_t> {
            if (!leases_.contains(lease))
                return {.status = StoreStatus::no_such_lease};
            leases_[lease] = Deadline::Clock::now() + session_timeout_;
            return {.value = session_timeout_.count() / 1000};
        });
    }

private:
    // What `body` reads may be stale. That is safe, because a grant comes only from a write, which
    // takes a quorum and compares the node's version.
    template <typename Body>
    auto request(const Body &body) -> std::invoke_result_t<Body, const Deadline &> {
        const Deadline deadline(options_);
        return reply_to([&] {
            ensure_session(deadline);
            session_->sync(deadline);
            expire_leases(deadline);
            return body(deadline);
        });
    }

    // A new session looks up the hosts again, and may find a member that does not hang. A new
    // password is tried at once, so that a wrong one shows now and not at some later restart.
    void ensure_session(const Deadline &deadline) {
        const std::string credentials =
            has_user() ? options_.user + ":" + stores::read_password(options_) : "";
        if (session_ && session_->is_usable() && credentials == credentials_)
            return;
        session_.reset();
        leases_.clear();
        alive_keys_.clear();
        credentials_ = credentials;
        session_ =
            std::make_unique<Session>(options_.endpoints, credentials, session_timeout_, deadline);
    }

    // The session may live on when a lease has been abandoned, so we remove its alive keys.
    void expire_leases(const Deadline &deadline) {
        std::erase_if(leases_,
                      [](const auto &lease) { return lease.second < Deadline::Clock::now(); });
        const auto is_orphan = [&](const auto &key) { return !leases_.contains(key.second); };
        for (auto at = alive_keys_.begin(); at != alive_keys_.end();) {
            if (!is_orphan(*at)) {
                ++at;
                continue;
            }
            const std::string key = at->first;
            at = alive_keys_.erase(at);
            if (session_->get({key}, deadline).front().ephemeral_owner != session_->id())
                continue;
            Transaction removal(has_user());
            removal.remove(key);
            removal.commit(*session_, key, deadline);
        }
    }

    // Each record's key is followed by its alive key, so that the record is read first.
    std::vector<std::string> keys_between(const std::string &from, const std::string &until,
                                          const Deadline &deadline) {
        const std::string folder = from.substr(0, from.rfind('/') + 1);
        const std::string parent = folder.size() > 1 ? folder.substr(0, folder.size() - 1) : folder;
        const Node listing = session_->get_children(parent, deadline);
        std::vector<std::string> keys;
        if (!exists(listing, parent))
            return keys;
        for (const std::string &name : listing.children) {
            if (const std::string key = folder + name; key >= from && key < until) {
                keys.push_back(key);
                keys.push_back(key + std::string{core::alive_suffix});
            }
        }
        return keys;
    }

    bool write(const core::StoreSwap &swap, const Node &record, const Node &alive,
               const Deadline &deadline) {
        Transaction transaction(has_user());
        if (swap.expected) {
            transaction.set(swap.key, swap.value, record.version);
        } else {
            create_parents(swap.key, deadline);
            transaction.create(swap.key, swap.value, ZOO_PERSISTENT);
        }
        if (exists(alive, swap.alive_key))
            transaction.remove(swap.alive_key);
        if (swap.lease)
            transaction.create(swap.alive_key, "", ZOO_EPHEMERAL);

        if (!transaction.commit(*session_, swap.key, deadline))
            return false;
        if (swap.lease)
            alive_keys_[swap.alive_key] = *swap.lease;
        return true;
    }

    void create_parents(const std::string &key, const Deadline &deadline) {
        for (size_t end = key.find('/', 1); end != std::string::npos;
             end = key.find('/', end + 1)) {
            const std::string path = key.substr(0, end);
            if (exists(session_->get({path}, deadline).front(), path))
                continue;
            Transaction creation(has_user());
            creation.create(path, "", ZOO_PERSISTENT);
            creation.commit(*session_, path, deadline);
        }
    }

    bool has_user() const { return !options_.user.empty(); }

    core::StoreOptions options_;
    std::random_device random_;
    milliseconds session_timeout_ = reading_session_timeout;
    std::string credentials_;
    std::unique_ptr<Session> session_;
    std::map<int64_t, Deadline::Clock::time_point> leases_; // with the time when each expires
    std::map<std::string, int64_t> alive_keys_;             // with the lease of each
};

} // namespace

std::unique_ptr<core::RegistryStore> open_store(const core::StoreOptions &options) {
    return std::make_unique<ZooKeeperStore>(options);
}

} // namespace snowflake::zookeeper

// The calls into ZooKeeper's C client. Its two threads run only the callbacks in this file.
#include "stores/zookeeper/session.hpp"

#include "stores/common/background.hpp"
#include "stores/common/name_lookup.hpp"

#include <cerrno>
#include <random>
#include <system_error>

namespace snowflake::zookeeper {
namespace {

using stores::Deadline;
using stores::RequestFailed;

constexpr std::chrono::milliseconds head_start{100};

// A name that cannot be found is left out. The client would refuse the whole list for it.
std::vector<std::string> addresses_of(const std::string &text, const Deadline &deadline) {
    const core::ZooKeeperHosts parsed = core::parse_zookeeper_hosts(text);
    if (parsed.hosts.empty())
        throw RequestFailed(parsed.error != nullptr ? parsed.error : "no ZooKeeper host is set");

    std::vector<stores::NameLookup> lookups;
    lookups.reserve(parsed.hosts.size());
    for (const core::HostAndPort &host : parsed.hosts)
        lookups.emplace_back(host.name);

    std::vector<std::string> list;
    std::string error;
    for (size_t i = 0; i < lookups.size(); i++) {
        try {
            for (const std::string &address : lookups[i].addresses(deadline))
                list.push_back(address + ":" + std::to_string(parsed.hosts[i].port));
        } catch (const RequestFailed &failure) {
            error = failure.what();
        }
    }
    if (list.empty())
        throw RequestFailed(error);
    std::ranges::shuffle(list, std::random_device{}); // to spread a fleet over the members
    return list;
}

bool is_connected(zhandle_t *handle) {
    return zoo_state(handle) == ZOO_CONNECTED_STATE;
}

// These leave it unknown whether the request took effect, or mean that the session is over.
bool is_no_answer(int code) {
    return (code < ZOK && code > ZAPIERROR && code != ZBADARGUMENTS) || code == ZSESSIONEXPIRED ||
           code == ZSESSIONMOVED || code == ZCLOSING;
}

} // namespace

Session::Session(const std::string &hosts, const std::string &credentials,
                 std::chrono::milliseconds timeout, const Deadline &deadline) {
    connect(hosts, timeout, deadline);
    id_ = zoo_client_id(handle_.get())->client_id;

    // A digest is never refused. A wrong one shows when a node denies us access.
    if (!credentials.empty())
        if (const int code = zoo_add_auth(handle_.get(), "digest", credentials.data(),
                                          static_cast<int>(credentials.size()), nullptr, nullptr))
            throw RequestFailed(zerror(code));
}

// Given several addresses, the client would wait for one that hangs for two thirds of the session's
// timeout. So each gets a client of its own, after a head start for the one before, and the first
// to be accepted wins.
void Session::connect(const std::string &hosts, std::chrono::milliseconds timeout,
                      const Deadline &deadline) {
    const std::vector<std::string> addresses = addresses_of(hosts, deadline.halved());
    std::vector<Handle> tries;
    for (auto next_start = Deadline::Clock::now();;) {
        if (tries.size() < addresses.size() && Deadline::Clock::now() >= next_start) {
            tries.push_back(start_client(addresses[tries.size()], timeout));
            next_start = Deadline::Clock::now() + head_start;
        }
        std::unique_lock lock(inbox_->mutex);
        if (const auto winner = std::ranges::find_if(tries, is_connected, &Handle::get);
            winner != tries.end()) {
            handle_ = std::move(*winner);
            return;
        }
        inbox_->changed.wait_for(lock, deadline.next_wait("could not connect to " + hosts));
    }
}

Session::Handle Session::start_client(const std::string &address,
                                      std::chrono::milliseconds timeout) {
    const core::SignalsBlocked blocked;
    zhandle_t *handle = zookeeper_init2(address.c_str(), wake, static_cast<int>(timeout.count()),
                                        nullptr, inbox_.get(), ZOO_NO_LOG_CLIENTENV,
                                        [](const char * /*line for the log*/) {});
    if (handle == nullptr)
        throw RequestFailed("could not start the client: " +
                            std::generic_category().message(errno));
    return {handle, Closer{inbox_}};
}

// The client waits 1.5 s for a member to confirm the close, and we wait only a tick for the client.
void Session::Closer::operator()(zhandle_t *handle) const noexcept {
    try {
        stores::in_background([handle, kept = inbox] {
            zookeeper_close(handle);
        }).wait_for(stores::tick);
    } catch (const std::exception &) { // no thread could be started
        zookeeper_close(handle);
    }
}

bool Session::is_usable() const {
    return inbox_->calls.empty() && is_connected(handle_.get());
}

void Session::sync(const Deadline &deadline) {
    const auto completion = [](int code, const char * /*path*/, const void *call) {
        finish(call, code, [](Node & /*node*/) {});
    };
    Call &call = new_call();
    check_sent(call, zoo_async(handle_.get(), "/", completion, &call));
    if (const int code = await_calls(deadline).front().code)
        throw RequestFailed(zerror(code));
}

std::vector<Node> Session::get(const std::vector<std::string> &paths, const Deadline &deadline) {
    const auto completion = [](int code, const char *value, int size, const Stat *stat,
                               const void *call) {
        finish(call, code, [&](Node &node) {
            if (value != nullptr && size > 0)
                node.value.assign(value, std::min<size_t>(size, stores::max_value_size));
            node.version = stat->version;
            node.ephemeral_owner = stat->ephemeralOwner;
        });
    };
    for (const std::string &path : paths) {
        Call &call = new_call();
        check_sent(call, zoo_aget(handle_.get(), path.c_str(), /*watch=*/0, completion, &call));
    }
    return await_calls(deadline);
}

Node Session::get_children(const std::string &path, const Deadline &deadline) {
    const auto completion = [](int code, const String_vector *names, const void *call) {
        finish(call, code,
               [&](Node &node) { node.children.assign(names->data, names->data + names->count); });
    };
    Call &call = new_call();
    check_sent(call,
               zoo_aget_children(handle_.get(), path.c_str(), /*watch=*/0, completion, &call));
    return std::move(await_calls(deadline).front());
}

int Session::commit(std::span<const zoo_op_t> operations, const Deadline &deadline) {
    const auto completion = [](int code, const void *call) {
        finish(call, code, [](Node & /*node*/) {});
    };
    Call &call = new_call();
    call.results.resize(operations.size());
    check_sent(call, zoo_amulti(handle_.get(), static_cast<int>(operations.size()),
                                operations.data(), call.results.data(), completion, &call));
    return await_calls(deadline).front().code;
}

template <typename Fill>
void Session::finish(const void *call, int code, const Fill &fill) noexcept {
    Call &finished = *static_cast<Call *>(const_cast<void *>(call));
    const std::lock_guard lock(finished.inbox.mutex);
    finished.node.code = code;
    try {
        if (code == ZOK)
            fill(finished.node);
    } catch (const std::exception &) {
        finished.node.code = ZSYSTEMERROR;
    }
    finished.done = true;
    finished.inbox.changed.notify_one();
}

void Session::wake(zhandle_t * /*handle*/, int /*type*/, int /*state*/, const char * /*path*/,
                   void *inbox) noexcept {
    const std::lock_guard lock(static_cast<Inbox *>(inbox)->mutex);
    static_cast<Inbox *>(inbox)->changed.notify_one();
}

// A request that the client refuses gets no callback.
void Session::check_sent(Call &call, int code) {
    if (code != ZOK)
        finish(&call, code, [](Node & /*node*/) {});
}

std::vector<Node> Session::await_calls(const Deadline &deadline) {
    std::vector<Node> nodes;
    std::unique_lock lock(inbox_->mutex);
    for (Call &call : inbox_->calls) {
        while (!call.done)
            inbox_->changed.wait_for(lock, deadline.next_wait());
        if (is_no_answer(call.node.code))
            throw RequestFailed(zerror(call.node.code));
        nodes.push_back(std::move(call.node));
    }
    inbox_->calls.clear();
    return nodes;
}

} // namespace snowflake::zookeeper

// One ZooKeeper session, whose calls never block past a deadline. Each throws RequestFailed if no
// answer came, and otherwise returns ZooKeeper's own result code.
#pragma once

#include "stores/common/request.hpp"
#include "stores/zookeeper/client_headers.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <span>

namespace snowflake::zookeeper {

struct Node {
    int code = ZOK;
    std::string value{};
    int32_t version = 0;
    int64_t ephemeral_owner = 0;
    std::vector<std::string> children{};
};

class Session {
public:
    // `credentials` is "user:password", or empty. Returns once a member has accepted us.
    Session(const std::string &hosts, const std::string &credentials,
            std::chrono::milliseconds timeout, const stores::Deadline &deadline);
    Session(const Session &) = delete; // the client's threads hold our address
    Session &operator=(const Session &) = delete;
    ~Session();

    int64_t id() const { return id_; }

    // False once our member has been lost, or a call has had no answer.
    bool is_usable() const;

    // Waits until our member has caught up with the leader. Reads may be stale otherwise.
    void sync(const stores::Deadline &deadline);

    // The requests go out together, and are served in order.
    std::vector<Node> get(const std::vector<std::string> &paths, const stores::Deadline &deadline);
    Node get_children(const std::string &path, const stores::Deadline &deadline);

    // Does all of the operations, or none.
    int commit(std::span<const zoo_op_t> operations, const stores::Deadline &deadline);

private:
    using Handle = std::unique_ptr<zhandle_t, decltype(&zookeeper_close)>;

    // The client's thread fills this in, perhaps long after we have stopped waiting.
    struct Call {
        Session &session;
        bool done = false;
        Node node{};
        std::vector<zoo_op_result_t> results{};
    };

    void connect(const std::string &hosts, std::chrono::milliseconds timeout,
                 const stores::Deadline &deadline);
    Handle start_client(const std::string &address, std::chrono::milliseconds timeout);

    template <typename Fill>
    static void finish(const void *call, int code, const Fill &fill) noexcept;
    static void wake(zhandle_t *handle, int type, int state, const char *path, void *self) noexcept;

    Call &new_call() { return calls_.emplace_back(Call{*this}); }
    static void check_sent(Call &call, int code);
    std::vector<Node> await_calls(const stores::Deadline &deadline);

    std::mutex mutex_; // for each Call's members
    std::condition_variable changed_;
    std::list<Call> calls_; // those that have not been awaited successfully
    int64_t id_ = 0;
    Handle handle_{nullptr, zookeeper_close};
};

} // namespace snowflake::zookeeper

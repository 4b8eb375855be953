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

    int64_t id() const { return id_; }

    // False once our member has been lost, or a call has had no answer.
    bool is_usable() const;

    // Waits until our member has caught up with the one that it takes for the leader. No quorum is
    // asked, so a leader that has just been deposed still answers, and reads are then stale.
    void sync(const stores::Deadline &deadline);

    // The requests go out together, and are served in order.
    std::vector<Node> get(const std::vector<std::string> &paths, const stores::Deadline &deadline);
    Node get_children(const std::string &path, const stores::Deadline &deadline);

    // Does all of the operations, or none.
    int commit(std::span<const zoo_op_t> operations, const stores::Deadline &deadline);

private:
    struct Inbox;

    // The client's thread fills this in, perhaps long after we have stopped waiting.
    struct Call {
        Inbox &inbox;
        bool done = false;
        Node node{};
        std::vector<zoo_op_result_t> results{};
    };

    // All that the client's threads touch. It lasts until they have ended, which may be after us.
    struct Inbox {
        std::mutex mutex; // for each Call's members
        std::condition_variable changed;
        std::list<Call> calls; // those that have not been awaited successfully
    };

    struct Closer {
        std::shared_ptr<Inbox> inbox;
        void operator()(zhandle_t *handle) const noexcept;
    };
    using Handle = std::unique_ptr<zhandle_t, Closer>;

    void connect(const std::string &hosts, std::chrono::milliseconds timeout,
                 const stores::Deadline &deadline);
    Handle start_client(const std::string &address, std::chrono::milliseconds timeout);

    template <typename Fill>
    static void finish(const void *call, int code, const Fill &fill) noexcept;
    static void wake(zhandle_t *handle, int type, int state, const char *path,
                     void *inbox) noexcept;

    Call &new_call() { return inbox_->calls.emplace_back(Call{*inbox_}); }
    static void check_sent(Call &call, int code);
    std::vector<Node> await_calls(const stores::Deadline &deadline);

    std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
    int64_t id_ = 0;
    Handle handle_;
};

} // namespace snowflake::zookeeper

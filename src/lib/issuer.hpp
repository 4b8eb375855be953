// Issues IDs in an application. Every snowflake::Generator of one worker id and state folder shares
// one Issuer, much as the backends of a server share its memory.
#pragma once

#include "core/generator/generator.hpp"
#include "core/generator/horizon_file.hpp"
#include "lib/arguments.hpp"
#include "lib/process.hpp"

#include <map>

namespace snowflake::lib {

// A state folder, and the lock that makes the files which we use there ours alone.
struct LockedFolder {
    std::string path;
    std::unique_ptr<FileLock> lock;

    static LockedFolder for_worker(const std::string &path, int32_t worker_id);
    // The first folder under `path` that no other process has.
    static LockedFolder any_under(const std::string &path);
};

class Issuer {
public:
    static std::shared_ptr<Issuer> open(int32_t worker_id, const std::string &state_folder);

    explicit Issuer(LockedFolder folder) : folder_(std::move(folder)) {}
    virtual ~Issuer() { settle(); }

    [[gnu::always_inline]] core::Block take(const Options &options, int64_t count) {
        Worker *worker = current_.load();
        NotingClock clock;
        if (worker != nullptr && process_.is_current()) [[likely]] {
            const core::Layout layout = LayoutAccess::unwrap(options.layout);
            if (const core::Block block = worker->generator.try_take(layout, count, clock))
                [[likely]] {
                check_lock_once(*worker, clock.read_ms);
                return block;
            }
        }
        return take_slowly(options, count);
    }

    int32_t worker_id();
    Counters counters();
    bool holds_lock() const { return folder_.lock->is_in_place(); }

protected:
    struct Worker {
        core::Slot slot;
        core::Generator generator; // threads share it: it never changes its slot or its table
        std::atomic<int64_t> locked_ms = core::no_time; // we are known to have held the lock then
        std::mutex renewal;
    };

    // When a call began to wait for the registry, if it has.
    using WaitingSince = std::optional<std::chrono::steady_clock::time_point>;

    virtual bool needs_grant() const { return false; }
    // Returns when it is worth looking again, or throws. Only a registry leaves us without an id.
    virtual void await_grant(WaitingSince & /*since*/) {}

    const std::string &folder() const { return folder_.path; }
    core::Disk &disk() { return disk_; }
    Worker &worker(int32_t worker_id);
    void serve(std::optional<int32_t> worker_id);
    void check_lock() const;
    void settle();

private:
    class Call;

    // On the hot path, an ID's time is the clock's last reading.
    struct NotingClock {
        int64_t read_ms = core::no_time;
        int64_t wall_ms() { return read_ms = core::SystemClock().wall_ms(); }
    };

    // Called between taking an ID and handing it out. FileLock explains why one check for each
    // millisecond is enough.
    void check_lock_once(Worker &worker, int64_t id_ms) const {
        if (id_ms > worker.locked_ms.load()) [[unlikely]] {
            check_lock();
            worker.locked_ms = id_ms;
        }
    }

    core::Block take_slowly(const Options &options, int64_t count);
    Worker &current(WaitingSince &since);
    void check_process() const;
    void use_file(Worker &worker, const core::Step &step);

    LockedFolder folder_;
    core::PosixDisk disk_{folder_.path.c_str(), file_mode, folder_mode};
    const Process &process_ = Process::current();
    std::atomic<Worker *> current_ = nullptr;
    core::LeapWatch leaps_;

    std::mutex workers_mutex_;
    std::map<int32_t, Worker> workers_; // every id that we have had: a thread may still be at one
};

} // namespace snowflake::lib

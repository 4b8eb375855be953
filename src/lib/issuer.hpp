// Issues IDs in an application. Every snowflake::Generator of one worker id and state folder shares
// one Issuer, much as the backends of a server share its memory.
#pragma once

#include "core/generator/generator_set.hpp"
#include "core/generator/horizon_file.hpp"
#include "core/support/cached_clock.hpp"
#include "lib/arguments.hpp"
#include "lib/process.hpp"

#include <map>

namespace snowflake::lib {

// A state folder, and the locks that make the files which we use there ours alone.
struct LockedFolder {
    std::string path;
    std::vector<std::unique_ptr<FileLock>> locks{};

    static LockedFolder for_workers(const std::string &path, const core::WorkerIds &ids);
    // The first folder under `path` that no other process has.
    static LockedFolder any_under(const std::string &path);
};

class Issuer {
public:
    static std::shared_ptr<Issuer> open(const core::WorkerIds &ids,
                                        const std::string &state_folder);

    explicit Issuer(LockedFolder folder) : folder_(std::move(folder)) {}
    virtual ~Issuer() { settle(); }

    [[gnu::always_inline]] core::Block take(const Options &options, int64_t count) {
        Served *served = current_.load();
        if (served != nullptr && process_.is_current()) [[likely]] {
            const core::GeneratorSet::Taken taken = served->set.try_take(
                LayoutAccess::unwrap(options.layout), count, policy_of(options), cached_clock_);
            if (taken.generator != nullptr) [[likely]] {
                served->worker_of(*taken.generator).check_lock_once(taken.id_ms);
                return taken.block;
            }
        }
        return take_slowly(options, count);
    }

    const core::WorkerIds &worker_ids();
    int32_t worker_id() { return worker_ids().front(); }
    Counters counters();
    bool holds_lock() const { return lost_lock() == nullptr; }

protected:
    struct Worker {
        explicit Worker(Issuer &its_owner) : owner(its_owner) {}

        // Called between taking an ID and handing it out. FileLock explains why one check for each
        // millisecond is enough.
        void check_lock_once(int64_t id_ms) {
            if (id_ms > locked_ms.load()) [[unlikely]] {
                owner.check_lock();
                locked_ms = id_ms;
            }
        }

        core::Slot slot;
        Issuer &owner;                                  // whose folder has the state file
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
    const core::LeapWatch &leaps() const { return leaps_; }
    Worker &worker(int32_t worker_id);
    // From now on, calls use these ids. With none, they wait for a grant.
    void serve(const core::WorkerIds &ids);
    void check_lock() const;
    void settle();

private:
    class Call;

    // Threads share the set, which never changes its slots or its tables.
    struct Served {
        core::GeneratorSet set;
        std::array<Worker *, core::max_worker_count> workers{};

        Worker &worker_of(const core::Generator &generator) { return *workers[generator.place()]; }
    };

    static core::Policy policy_of(const Options &options) {
        return {.tolerance_ms = options.clock_tolerance.count(),
                .margin_ms = options.safety_margin.count(),
                .max_leap_ms = options.max_clock_leap.count(),
                .on_rollback = static_cast<core::OnRollback>(options.on_clock_rollback),
                .carry_sequence = options.carry_sequence};
    }

    static std::shared_ptr<Issuer> open_one(int32_t worker_id, const std::string &folder);
    core::Block take_slowly(const Options &options, int64_t count);
    Served &current(WaitingSince &since);
    const FileLock *lost_lock() const;
    void check_process() const;
    void use_file(int32_t worker_id, const core::Step &step);

    constinit inline static thread_local core::CachedClock<> cached_clock_;

    LockedFolder folder_;
    core::PosixDisk disk_{folder_.path.c_str(), file_mode, folder_mode};
    const Process &process_ = Process::current();
    std::atomic<Served *> current_ = nullptr;
    core::LeapWatch leaps_;

    // An issuer for several fixed ids has no lock or worker of its own. It borrows them from the
    // issuers of the single ids, so that ranges which overlap share each id's sequence.
    std::map<int32_t, std::shared_ptr<Issuer>> lenders_;

    // These keep every id and set that we have had, since a thread may still be using one.
    std::mutex workers_mutex_;
    std::map<int32_t, Worker> workers_;
    std::list<Served> served_;
};

} // namespace snowflake::lib

// A machine with one server on it: its clock, disk and databases, and what can befall it.
#pragma once

#include "sim/counter.hpp"
#include "sim/database.hpp"
#include "sim/faulty_disk.hpp"
#include "sim/network.hpp"

namespace snowflake::sim {

// Lives from a start to the next crash.
struct SharedMemory {
    struct Worker {
        core::Slot slot;
        bool renewal_locked = false;
        std::vector<ProcessId> waiters;
    };

    int64_t run_id = 0;
    int worker_count = 1;
    core::LeapWatch leaps;
    std::map<int32_t, Worker> workers;
    core::WorkerIds granted_ids;
};

class Server final : public core::Clock {
public:
    // With an `original`, it is a copy of that: a standby, a backup or a clone.
    Server(World &world, Etcd &etcd, int64_t number, const Server *original);
    Server(const Server &) = delete;
    Server &operator=(const Server &) = delete;
    ~Server() { kill_processes(); }

    // For processes, each of which may be descheduled in any of these.
    int64_t wall_ms() override { return wall_us() / 1000; }
    int64_t wall_us();
    int64_t boot_us() override;
    void sleep(int64_t duration_us);
    void yield();
    void wake_claimant();

    // For events.
    void start();
    void crash();
    void lose_power();
    void close_library();
    void retire();
    void release_worker_id();
    void restart_claimant();
    void freeze(int64_t duration_us);
    void step_clock(int64_t by_ms);
    void stop_clock(int64_t duration_us);
    void resume_clock();
    void take_backup() { backup_ = disk.back_up(); }

    int64_t clock_us() const {
        return clock_stopped_us_.value_or(world.scheduler.now_us()) + clock_offset_us_;
    }
    int64_t clock_ms() const { return clock_us() / 1000; }

    World &world;
    const int64_t number;
    FaultyDisk disk;
    std::vector<Database> databases;
    std::unique_ptr<SharedMemory> shared;
    Counter counter{world};
    int64_t upsets = 0; // starts of the server, and faults of its clock

private:
    void between_writes();
    void kill_processes();
    void keep_worker_id();

    Connection connection_;
    std::string owner_;
    FaultyDisk::Backup backup_;
    int64_t clock_offset_us_ = start_ms * 1000;
    std::optional<int64_t> clock_stopped_us_;
    int64_t frozen_until_us_ = 0;
    int64_t boots_ = 0;
    bool retired_ = false;

    std::vector<ProcessId> processes_;
    std::optional<ProcessId> claimant_;
    bool claimant_is_idle_ = false;
    bool release_wanted_ = false;
};

} // namespace snowflake::sim

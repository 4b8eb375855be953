// A server's life, and its claimant's.
#include "sim/server.hpp"

#include "core/registry/claimant_group.hpp"
#include "core/registry/leapless_clock.hpp"
#include "sim/backend.hpp"

namespace snowflake::sim {

Server::Server(World &its_world, Etcd &etcd, int64_t its_number, const Server *original)
    : world(its_world), number(its_number),
      disk(
          world, [this] { between_writes(); },
          original != nullptr ? original->backup_ : FaultyDisk::Backup{}),
      databases(static_cast<size_t>(world.scenario.databases)),
      connection_(world, etcd, number, [this](int64_t duration_us) { sleep(duration_us); }),
      owner_(original != nullptr ? original->owner_ : "host" + std::to_string(number)) {
    for (size_t i = 0; original != nullptr && i < databases.size(); i++) {
        const Database &source = original->databases[i];
        const int64_t lag = world.random.up_to(static_cast<int64_t>(source.wal_size()));
        databases[i] = source.as_of(source.wal_size() - static_cast<size_t>(lag));
        databases[i].has_foreign_floor = true;
    }
}

int64_t Server::wall_us() {
    yield();
    const int64_t reading_us = clock_us();
    world.latest_ms = std::max(world.latest_ms, reading_us / 1000);
    yield();
    return reading_us;
}

int64_t Server::boot_us() {
    yield();
    const int64_t reading_us = world.scheduler.now_us();
    yield();
    return reading_us;
}

void Server::sleep(int64_t duration_us) {
    world.scheduler.sleep(duration_us);
    while (world.scheduler.now_us() < frozen_until_us_)
        world.scheduler.sleep(frozen_until_us_ - world.scheduler.now_us());
}

void Server::yield() {
    if (world.random.one_in(world.scenario.odds.deschedule))
        sleep(world.random.up_to(world.scenario.stall_us));
}

void Server::between_writes() {
    if (world.random.one_in(world.scenario.odds.crash_at_write)) {
        world.note("crash between writes", number);
        world.scheduler.after(0, [this] { world.random.one_in(2) ? crash() : lose_power(); });
    }
    sleep(world.random.between(1, 200));
    yield();
}

void Server::start() {
    if (shared || retired_)
        return;
    world.note("start", number);
    shared = std::make_unique<SharedMemory>();
    shared->run_id = static_cast<int64_t>(world.random.bits());
    shared->worker_count = static_cast<int>(world.random.between(1, world.scenario.worker_count));
    upsets++;
    for (int64_t i = 0; i < world.scenario.backends; i++)
        processes_.push_back(world.scheduler.spawn([this] { Backend(*this).serve(); }));
    restart_claimant();
}

void Server::kill_processes() {
    for (const ProcessId process : std::exchange(processes_, {}))
        world.scheduler.kill(process);
    if (const auto claimant = std::exchange(claimant_, std::nullopt))
        world.scheduler.kill(*claimant);
    claimant_is_idle_ = false;
}

// The kernel's cache survives. The WAL's buffers do not.
void Server::crash() {
    if (!shared)
        return;
    world.note("crash", number);
    kill_processes();
    shared.reset();
    for (Database &database : databases) {
        const int64_t lost = world.random.up_to(static_cast<int64_t>(database.wal_size()));
        if (lost > 0) {
            world.note("lost WAL", lost);
            database = database.as_of(database.wal_size() - static_cast<size_t>(lost));
        }
    }
    if (world.scenario.wrong_clocks && !world.calm && world.random.one_in(2))
        step_clock(-world.random.up_to(world.scenario.stall_us / 1000));
    world.scheduler.after(world.random.up_to(world.scenario.stall_us), [this] { start(); });
}

void Server::lose_power() {
    crash();
    world.note("power loss", number);
    disk.lose_power();
    boots_++;
}

// What the embedded library does when its last generator is destroyed.
void Server::close_library() {
    if (!shared || !databases.empty())
        return;
    world.note("closed library", number);
    kill_processes();
    processes_.push_back(world.scheduler.spawn([this] {
        for (auto &[worker_id, worker] : shared->workers)
            core::HorizonFile(disk, worker_id).settle(worker.slot);
        world.scheduler.after(0, [this] { crash(); });
    }));
}

void Server::retire() {
    retired_ = true;
    crash();
}

void Server::freeze(int64_t duration_us) {
    world.note("freeze", duration_us);
    frozen_until_us_ = world.scheduler.now_us() + duration_us;
}

void Server::step_clock(int64_t by_ms) {
    world.note(by_ms < 0 ? "step back" : "step forward", by_ms);
    clock_offset_us_ += by_ms * 1000;
    upsets++;
}

void Server::stop_clock(int64_t duration_us) {
    world.note("stopped clock", duration_us);
    clock_stopped_us_ = clock_stopped_us_.value_or(world.scheduler.now_us());
    world.scheduler.after(duration_us, [this] { resume_clock(); });
    upsets++;
}

void Server::resume_clock() {
    const int64_t now_us = world.scheduler.now_us();
    clock_offset_us_ -= now_us - std::exchange(clock_stopped_us_, std::nullopt).value_or(now_us);
    upsets++;
}

void Server::wake_claimant() {
    if (claimant_is_idle_)
        world.scheduler.wake(*claimant_);
}

void Server::release_worker_id() {
    release_wanted_ = true;
    wake_claimant();
}

// Backends outlive the claimant, whether or not it has released the id.
void Server::restart_claimant() {
    if (!shared || !world.scenario.policy.needs_grant)
        return;
    if (claimant_)
        world.scheduler.kill(*claimant_);
    claimant_is_idle_ = false;
    claimant_ = world.scheduler.spawn([this] { keep_worker_id(); });
}

void Server::keep_worker_id() {
    core::LeaplessClock clock(*this, shared->leaps, 0);
    core::ClaimantGroup claimant(
        world.scenario.request,
        {.owner = owner_,
         .place = std::to_string(number) + " " + std::to_string(boots_),
         .timing = world.scenario.timing},
        {clock, disk, [this] { return world.random.bits(); },
         [this](int32_t worker_id) { return &shared->workers[worker_id].slot; }});
    for (;;) {
        clock.set_max_leap_ms(world.scenario.policy.max_leap_ms);
        if (std::exchange(release_wanted_, false)) {
            claimant.release(connection_);
            sleep(world.random.up_to(world.scenario.stall_us));
        }
        const int64_t pause_ms = claimant.step(connection_);
        shared->granted_ids = claimant.worker_ids();
        claimant_is_idle_ = true;
        sleep(pause_ms * 1000);
        claimant_is_idle_ = false;
    }
}

} // namespace snowflake::sim

// A connection that asks for IDs, and judges each answer. It hosts the generator as a backend does,
// or, where there is no database, as the embedded library does.
#pragma once

#include "core/generator/horizon_file.hpp"
#include "core/generator/host.hpp"
#include "sim/server.hpp"

namespace snowflake::sim {

class Backend final : private core::Clock, private core::Host {
public:
    explicit Backend(Server &server)
        : server_(server), world_(server.world), shared_(*server.shared) {
        if (!server.databases.empty())
            database_ = &server.databases[world_.random.index(server.databases.size())];
        choose_worker_id();
    }

    // Until a call that began in the calm has succeeded.
    void serve() {
        for (bool served = false; !served;) {
            server_.sleep(1 + world_.random.up_to(world_.scenario.think_us));
            if (world_.random.one_in(20))
                choose_worker_id();
            const bool was_calm = world_.calm;
            served = call() && was_calm;
        }
        if (--world_.unserved_backends == 0)
            world_.scheduler.stop();
    }

private:
    static constexpr int max_steps = 2000;
    static constexpr int64_t grant_wait_ms = 250;
    static constexpr int max_grant_waits = 20;

    int64_t wall_ms() override { return last_reading_ms_ = server_.wall_ms(); }
    int64_t boot_us() override { return server_.boot_us(); }

    void choose_worker_id() {
        const core::WorkerRange range = world_.scenario.request.range;
        set_worker_id_ = static_cast<int32_t>(world_.random.between(range.first, range.last));
    }

    bool call() {
        const size_t layout_number = world_.random.index(world_.scenario.layouts.size());
        const core::Layout &layout = world_.scenario.layouts[layout_number];
        const int64_t count = world_.random.pick({1, 1, 1, 2, 7, 1 << 20});
        accept_invalidations();
        const int64_t version = seen_version_;

        core::Clock &clock = *this;
        core::Block block = generator_.try_take(layout, count, clock);
        if (!block)
            block = issue_slowly({layout, count});
        if (!block)
            return false;

        const Receipt receipt{server_.number, layout_number, block, layout.unpack(block.first_id)};
        judge(receipt, layout, count);
        // A change through SQL binds only the calls that begin after it.
        if (database_ != nullptr && database_->version == version)
            store(receipt);
        return true;
    }

    core::Block issue_slowly(const core::Attempt &attempt) {
        steps_ = grant_waits_ = 0;
        return core::issue(*this, attempt, world_.scenario.policy, *this, shared_.leaps).block;
    }

    core::Generator *generator() override {
        if (++steps_ > max_steps) {
            world_.fail("liveness: a call neither got an ID nor was refused");
            server_.sleep(Scheduler::forever_us);
        }
        const std::optional<int32_t> worker_id =
            world_.scenario.policy.needs_grant ? shared_.granted_id : set_worker_id_;
        if (worker_id && (worker_ == nullptr || generator_.worker_id() != *worker_id)) {
            worker_ = &shared_.workers[*worker_id];
            generator_.attach(worker_->slot, *worker_id);
            if (database_ == nullptr)
                generator_.learn_table(core::TableView::none());
        }
        return worker_id ? &generator_ : nullptr;
    }

    void wait_for_sequence(int64_t /*until_ms*/) override {
        world_.note("spent sequence");
        server_.yield();
        server_.sleep(1000);
    }

    void wait_for_clock(int64_t duration_ms) override {
        world_.note("wait");
        server_.yield();
        server_.sleep(duration_ms * 1000);
    }

    bool wait_for_grant() override {
        server_.yield();
        server_.wake_claimant();
        server_.sleep(grant_wait_ms * 1000);
        return ++grant_waits_ < max_grant_waits;
    }

    // A process may be descheduled between a decision and acting on it.
    void begin(const core::Step &step) {
        world_.trace("action", static_cast<int64_t>(step.action));
        server_.yield();
    }

    bool lock_renewal(bool wait) {
        while (wait && worker_->renewal_locked) {
            worker_->waiters.push_back(world_.scheduler.current());
            server_.sleep(Scheduler::forever_us);
        }
        return !std::exchange(worker_->renewal_locked, true);
    }

    void unlock_renewal() {
        worker_->renewal_locked = false;
        for (const ProcessId waiter : std::exchange(worker_->waiters, {}))
            world_.scheduler.wake(waiter);
    }

    // The flaw is that of most generators: they store what has been used, and go on past it.
    core::Horizon to_store(const core::Step &step) const {
        const bool late = world_.schedule.flaw == Flaw::late_horizon;
        return late ? core::Horizon{step.id_ms, step.id_ms} : step.horizon;
    }

    bool use_file(core::Generator & /*generator*/, const core::Step &step) override {
        begin(step);
        if (!lock_renewal(step.urgent))
            return true;
        core::HorizonFile file(server_.disk, generator_.worker_id());
        const core::FileError error =
            step.action == core::Action::read_file
                ? file.open(worker_->slot)
                : file.raise(worker_->slot, step.seen_ms, step.horizon, *this);
        if (step.action == core::Action::write_file && to_store(step) != step.horizon)
            server_.disk.replace(file.name(), core::format_horizon_file(to_store(step)));
        unlock_renewal();

        if (error && error.fault != core::FileFault::io)
            world_.fail("liveness: a state file has no valid record");
        return !error;
    }

    bool use_table(core::Generator & /*generator*/, const core::Step &step) override {
        begin(step);
        const bool writes = step.action == core::Action::write_table;
        const bool table_is_locked = !world_.calm && !step.urgent && world_.random.one_in(8);
        accept_invalidations();
        if (table_is_locked || (writes && !lock_renewal(step.urgent)))
            return true;

        Database::Survey survey = database_->survey(generator_, shared_.run_id);
        if (writes && generator_.may_raise(survey.view, step.horizon)) {
            database_->raise(survey.row_to_raise,
                             {generator_.worker_id(), to_store(step), shared_.run_id, true});
            survey.view.horizon_ms = step.horizon.last_ms;
        }
        server_.yield();
        if (writes)
            unlock_renewal();
        generator_.learn_table(survey.view);
        return true;
    }

    void accept_invalidations() {
        if (database_ != nullptr &&
            std::exchange(seen_version_, database_->version) != database_->version)
            generator_.forget_table();
    }

    void judge(const Receipt &receipt, const core::Layout &layout, int64_t count) {
        world_.trace("ID at", receipt.first.unix_ms);
        world_.ledger.add(receipt);
        world_.latest_ms = std::max(world_.latest_ms, receipt.first.unix_ms);

        const int64_t ahead_ms = receipt.first.unix_ms - last_reading_ms_;
        if (ahead_ms > 0 && world_.scenario.policy.continue_on_rollback)
            world_.note("counted on");
        else if (ahead_ms != 0)
            world_.fail("G4: " + receipt.describe() + " does not bear the clock's reading");

        if (receipt.first.worker_id != generator_.worker_id() || receipt.block.count > count ||
            receipt.first.sequence + receipt.block.count - 1 > layout.max_sequence())
            world_.fail("G3: the block at " + receipt.describe() + " spills out of its fields");
    }

    void store(const Receipt &receipt) {
        if (!database_->is_above_stored(receipt.first) && world_.schedule.flaw == Flaw::none)
            world_.fail("G2: " + receipt.describe() + " is not above those in its database");
        core::Fields last = receipt.first;
        last.sequence += static_cast<int32_t>(receipt.block.count - 1);
        database_->store(last);
    }

    // A refusal needs its cause. So no restart or slow backend raises an alarm, and one database's
    // floor stops no other.
    void refuse(const core::Generator & /*generator*/, const core::Step &step) override {
        const Scenario &scenario = world_.scenario;
        const bool foreign_floor = database_ != nullptr && database_->has_foreign_floor;
        bool has_cause = false;
        if (step.reason == core::Reason::behind_last_id) {
            world_.note("refused rollback");
            // A claimant that cannot read the state file gives nothing back, and claims above it
            // all.
            const bool kept_grant = scenario.request.fixed && world_.disk_has_failed;
            has_cause = (scenario.wrong_clocks || foreign_floor || kept_grant) &&
                        !scenario.policy.continue_on_rollback;
        } else if (step.reason == core::Reason::behind_floor) {
            world_.note("refused floor");
            has_cause = foreign_floor;
        } else if (step.reason == core::Reason::clock_leapt) {
            world_.note("refused leap");
            has_cause = scenario.wrong_clocks;
        }
        if (!has_cause && world_.schedule.flaw == Flaw::none)
            world_.fail("liveness: a call was refused with no cause, for reason " +
                        std::to_string(static_cast<int>(step.reason)));
    }

    Server &server_;
    World &world_;
    SharedMemory &shared_;
    Database *database_ = nullptr;
    SharedMemory::Worker *worker_ = nullptr;
    core::Generator generator_;
    int32_t set_worker_id_ = 0;
    int64_t seen_version_ = 0;
    int64_t last_reading_ms_ = 0;
    int steps_ = 0;
    int grant_waits_ = 0;
};

} // namespace snowflake::sim

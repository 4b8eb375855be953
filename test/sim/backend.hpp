// A connection that asks for IDs. It drives the generator as src/pg/issue/issue.cpp does, or where
// there is no database as src/lib does, and judges each answer.
#pragma once

#include "core/generator/horizon_file.hpp"
#include "sim/server.hpp"

namespace snowflake::sim {

class Backend final : private core::Clock {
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
    static constexpr int64_t longest_sleep_ms = 50;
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

    core::Block issue_slowly(core::Attempt attempt) {
        grant_waits_ = 0;
        for (int steps = 0; steps < max_steps; steps++) {
            const core::Step step =
                attach() ? generator_.decide(attempt, world_.scenario.policy, *this, shared_.leaps)
                         : core::Step{.action = core::Action::await_grant};
            if (step.action == core::Action::issue)
                return step.block;
            world_.trace("action", static_cast<int64_t>(step.action));
            server_.yield();
            if (!carry_out(step))
                return {};
        }
        world_.fail("liveness: a call neither got an ID nor was refused");
        return {};
    }

    bool attach() {
        const std::optional<int32_t> worker_id =
            world_.scenario.policy.needs_grant ? shared_.granted_id : set_worker_id_;
        if (worker_id && (worker_ == nullptr || generator_.worker_id() != *worker_id)) {
            worker_ = &shared_.workers[*worker_id];
            generator_.attach(worker_->slot, *worker_id);
            if (database_ == nullptr)
                generator_.learn_table(core::TableView::none());
        }
        return worker_id.has_value();
    }

    // False if the call ends in an error.
    bool carry_out(const core::Step &step) {
        switch (step.action) {
        case core::Action::wait:
            world_.note(step.reason == core::Reason::sequence_spent ? "spent sequence" : "wait");
            server_.sleep(std::min(step.until_ms - step.now_ms, longest_sleep_ms) * 1000);
            return true;
        case core::Action::await_grant:
            server_.wake_claimant();
            server_.sleep(grant_wait_ms * 1000);
            return ++grant_waits_ < max_grant_waits;
        case core::Action::read_file:
        case core::Action::write_file:
            return use_file(step);
        case core::Action::read_table:
        case core::Action::write_table:
            use_table(step);
            return true;
        case core::Action::refuse:
        case core::Action::issue:
            break;
        }
        judge_refusal(step);
        return false;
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

    bool use_file(const core::Step &step) {
        if (!lock_renewal(step.urgent))
            return true;
        core::HorizonFile file(server_.disk, generator_.worker_id());
        const core::FileError error =
            step.action == core::Action::read_file
                ? file.open(worker_->slot)
                : file.raise(worker_->slot, step.seen_ms, to_store(step), *this);
        if (!error && to_store(step) != step.horizon && step.action == core::Action::write_file)
            worker_->slot.publish_file_horizon(step.horizon);
        unlock_renewal();

        if (error && error.fault != core::FileFault::io)
            world_.fail("liveness: a state file has no valid record");
        return !error;
    }

    void use_table(const core::Step &step) {
        const bool writes = step.action == core::Action::write_table;
        const bool table_is_locked = !world_.calm && !step.urgent && world_.random.one_in(8);
        accept_invalidations();
        if (table_is_locked || (writes && !lock_renewal(step.urgent)))
            return;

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
    void judge_refusal(const core::Step &step) {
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
    int grant_waits_ = 0;
};

} // namespace snowflake::sim

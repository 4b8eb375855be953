// A connection that asks for IDs, and judges each answer. It hosts the generator as a backend does,
// or, where there is no database, as the embedded library does.
#pragma once

#include "core/generator/horizon_file.hpp"
#include "core/generator/host.hpp"
#include "core/generator/shortcut.hpp"
#include "sim/backend_clock.hpp"
#include "sim/server.hpp"

namespace snowflake::sim {

class Backend final : private core::Host {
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
            if (world_.scenario.has_counter && world_.random.one_in(12))
                call_in_a_burst();
            served = call() && was_calm;
        }
        if (--world_.unserved_backends == 0)
            world_.scheduler.stop();
    }

private:
    static constexpr int max_steps = 2000;
    static constexpr int64_t grant_wait_ms = 250;
    static constexpr int max_grant_waits = 20;

    // Most backends have the server's count of ids. Their ranges may overlap in any way.
    void choose_worker_id() {
        const core::WorkerRange range = world_.scenario.request.range;
        const int64_t count = world_.random.one_in(4)
                                  ? world_.random.between(1, world_.scenario.worker_count)
                                  : shared_.worker_count;
        set_ids_ = core::WorkerIds::consecutive(
            static_cast<int32_t>(world_.random.between(range.first, range.last)),
            static_cast<int>(count));
    }

    // Only calls in quick succession reuse a reading. These straddle the end of a millisecond.
    void call_in_a_burst() {
        server_.sleep(1000 - (server_.clock_us() + 16) % 1000);
        for (int i = 0; i < 10; i++) {
            call();
            server_.sleep(world_.random.between(1, 3));
        }
    }

    bool call() {
        const size_t layout_number = world_.random.index(world_.scenario.layouts.size());
        const core::Layout &layout = world_.scenario.layouts[layout_number];
        const int64_t count = world_.random.pick({1, 1, 1, 2, 7, 1 << 20});
        accept_invalidations();
        const int64_t version = seen_version_;
        const int64_t upsets = server_.upsets;
        Receipt receipt{.server = server_.number,
                        .layout = layout_number,
                        .block = {},
                        .first = {},
                        .earlier_receipts = world_.ledger.receipts().size()};

        receipt.block = take(layout, count);
        if (!receipt.block)
            return false;
        receipt.first = layout.unpack(receipt.block.first_id);

        const bool is_dated_rightly = judge_time(receipt);
        // A change through SQL binds only the calls that begin after it.
        const bool same_table = database_ == nullptr || database_->version == version;
        const bool switches = world_.scenario.policy.on_rollback == core::OnRollback::switch_worker;
        const core::WorkerIds &ids = set_.worker_ids();
        if (ids.size() > 1 && same_table &&
            (!switches || (upsets == server_.upsets && is_dated_rightly)))
            receipt.circumstances = {
                database_, version, switches ? upsets : 0, {ids.begin(), ids.end()}};
        judge(receipt, layout, count);
        if (database_ != nullptr && same_table)
            store(receipt);
        return true;
    }

    // The server tries the shortcut for a single ID. The library never does.
    core::Block take(const core::Layout &layout, int64_t count) {
        clock_.begin_call();
        if (count == 1 && database_ != nullptr) {
            if (const core::Block block = shortcut_.try_take(layout, clock_.cached.wall_ms())) {
                world_.note("shortcut");
                return block;
            }
        }
        const auto taken = set_.try_take(layout, count, world_.scenario.policy, clock_.cached);
        if (taken.generator != nullptr) {
            shortcut_.open(set_, taken, layout);
            return taken.block;
        }

        shortcut_.close();
        steps_ = grant_waits_ = 0;
        const core::Step issued =
            core::issue(*this, {layout, count}, world_.scenario.policy, clock_, shared_.leaps).step;
        if (issued.block && issued.set_aside)
            world_.note("switch", issued.set_aside->worker_id);
        return issued.block;
    }

    core::GeneratorSet *generators() override {
        if (++steps_ > max_steps) {
            world_.fail("liveness: a call neither got an ID nor was refused");
            server_.sleep(Scheduler::forever_us);
        }
        const core::WorkerIds &ids =
            world_.scenario.policy.needs_grant ? shared_.granted_ids : set_ids_;
        if (ids.empty())
            return nullptr;
        if (ids != set_.worker_ids()) {
            set_.attach(
                ids, [&](int place) -> core::Slot & { return shared_.workers[ids[place]].slot; });
            for (core::Generator &generator : set_.generators())
                if (database_ == nullptr)
                    generator.learn_table(core::TableView::none());
        }
        return &set_;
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
    void begin(const core::Generator &generator, const core::Step &step) {
        worker_ = &shared_.workers[generator.worker_id()];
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

    bool use_file(core::Generator &generator, const core::Step &step) override {
        begin(generator, step);
        if (!lock_renewal(step.urgent))
            return true;
        core::HorizonFile file(server_.disk, generator.worker_id());
        const core::FileError error =
            step.action == core::Action::read_file
                ? file.open(worker_->slot)
                : file.raise(worker_->slot, step.seen_ms, step.horizon, clock_);
        if (step.action == core::Action::write_file && to_store(step) != step.horizon)
            server_.disk.replace(file.name(), core::format_horizon_file(to_store(step)));
        unlock_renewal();

        if (error && error.fault != core::FileFault::io)
            world_.fail("liveness: a state file has no valid record");
        return !error;
    }

    bool use_table(core::Generator &generator, const core::Step &step) override {
        begin(generator, step);
        const bool writes = step.action == core::Action::write_table;
        const bool table_is_locked = !world_.calm && !step.urgent && world_.random.one_in(8);
        accept_invalidations();
        if (table_is_locked)
            return true;

        // We do not yield between the two, which stands for the lock on this database's rows.
        Database::Survey survey = database_->survey(generator, shared_.run_id);
        if (writes && generator.may_raise(survey.view, step.horizon)) {
            database_->raise(survey.row_to_raise,
                             {generator.worker_id(), to_store(step), shared_.run_id, true});
            survey.view.horizon_ms = step.horizon.last_ms;
        }
        server_.yield();
        generator.learn_table(survey.view);
        return true;
    }

    void accept_invalidations() {
        if (database_ != nullptr &&
            std::exchange(seen_version_, database_->version) != database_->version)
            set_.forget_tables();
    }

    // Returns false if the time is stale, though with an excuse.
    bool judge_time(const Receipt &receipt) {
        using enum BackendClock::Verdict;
        const BackendClock::Verdict verdict = clock_.judge(receipt.first.unix_ms);
        if (verdict == reused)
            world_.note("reused reading");
        else if (verdict == ahead &&
                 world_.scenario.policy.on_rollback == core::OnRollback::count_on)
            world_.note("counted on");
        else if (verdict == ahead || verdict == wrong)
            world_.fail("G4: " + receipt.describe() + " does not bear the clock's reading");
        return verdict != excusably_stale;
    }

    void judge(const Receipt &receipt, const core::Layout &layout, int64_t count) {
        world_.trace("ID at", receipt.first.unix_ms);
        world_.ledger.add(receipt);
        world_.latest_ms = std::max(world_.latest_ms, receipt.first.unix_ms);

        const core::WorkerIds &ids = set_.worker_ids();
        if (receipt.first.worker_id != ids.front())
            world_.note("later worker id", receipt.first.worker_id);
        if (std::find(ids.begin(), ids.end(), receipt.first.worker_id) == ids.end() ||
            receipt.block.count > count ||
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

    bool has_unused_id() {
        return std::ranges::any_of(set_.generators(), [](const core::Generator &generator) {
            return generator.slot()->file_horizon().last_ms == core::no_time;
        });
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
                        scenario.policy.on_rollback != core::OnRollback::count_on;
        } else if (step.reason == core::Reason::behind_floor) {
            world_.note("refused floor");
            has_cause = foreign_floor;
        } else if (step.reason == core::Reason::clock_leapt) {
            world_.note("refused leap");
            has_cause = scenario.wrong_clocks;
        } else if (step.reason == core::Reason::clock_stalled) {
            world_.note("refused standstill");
            has_cause = scenario.wrong_clocks;
        }
        if (step.is_behind() && scenario.policy.on_rollback == core::OnRollback::switch_worker &&
            !foreign_floor && !scenario.policy.needs_grant && has_unused_id())
            has_cause = false;
        if (!has_cause && world_.schedule.flaw == Flaw::none)
            world_.fail("liveness: a call was refused with no cause, for reason " +
                        std::to_string(static_cast<int>(step.reason)));
    }

    Server &server_;
    World &world_;
    SharedMemory &shared_;
    Database *database_ = nullptr;
    SharedMemory::Worker *worker_ = nullptr;
    core::GeneratorSet set_;
    core::WorkerIds set_ids_;
    core::Shortcut shortcut_;
    BackendClock clock_{server_};
    int64_t seen_version_ = 0;
    int steps_ = 0;
    int grant_waits_ = 0;
};

} // namespace snowflake::sim

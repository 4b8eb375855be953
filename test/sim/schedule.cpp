// Draws a scenario and its faults from a seed, and plays them.
#include "sim/schedule.hpp"

#include "sim/server.hpp"

namespace snowflake::sim {
namespace {

constexpr int64_t second_us = 1'000'000;
constexpr int64_t year_ms = int64_t{365} * 24 * 3600 * 1000;

// Short sequences run out often. All layouts of a scenario share the workers' slots.
std::vector<core::Layout> draw_layouts(Random &random) {
    std::vector<core::Layout> layouts(static_cast<size_t>(random.pick({1, 1, 2, 3})));
    for (core::Layout &layout : layouts) {
        layout.epoch_ms = random.pick({layout.epoch_ms, start_ms - 4 * year_ms});
        layout.sequence_bits = static_cast<uint8_t>(random.pick({0, 1, 2, 4, 6, 12, 20}));
        layout.worker_bits = static_cast<uint8_t>(std::min(10, 22 - layout.sequence_bits));
    }
    return layouts;
}

// Margins are short, so that a few dozen calls meet many renewals.
Scenario draw_server(Random &random) {
    const int64_t margin_ms = random.pick({1, 2, 5, 16, 50});
    const int64_t on_rollback = random.between(0, 2);
    return {.policy = {.tolerance_ms = random.pick({0, 1, margin_ms, 3 * margin_ms}),
                       .margin_ms = margin_ms,
                       .max_leap_ms = random.pick({0, 0, 1, 2 * margin_ms}),
                       .on_rollback = static_cast<core::OnRollback>(on_rollback),
                       .carry_sequence = random.one_in(2)},
            .layouts = draw_layouts(random),
            .request = {{0, static_cast<int32_t>(random.pick({0, 0, 1}))}},
            .worker_count = random.pick({1, 3, 3}),
            .databases = random.between(0, 3),
            .backends = random.between(1, 4),
            .storm_us = margin_ms * random.pick({4000, 12'000}),
            .think_us = margin_ms * 2500,
            .stall_us = margin_ms * random.pick({100, 1000, 2000}),
            .faults = random.between(1, 10),
            .wrong_clocks = !random.one_in(4),
            .has_counter = random.one_in(3),
            .odds = {.deschedule = random.pick({0, 3, 8, 30}),
                     .disk_fault = random.pick({0, 0, 5, 20}),
                     .crash_at_write = random.pick({0, 0, 8, 30})}};
}

Scenario draw_fleet(Random &random) {
    Scenario fleet = draw_server(random);
    fleet.policy.needs_grant = true;
    fleet.policy.margin_ms = random.pick({20, 1000});
    const auto count = static_cast<int32_t>(random.pick({1, 1, 2}));
    const auto last_id = static_cast<int32_t>(random.between(count - 1, count + 1));
    fleet.request = random.one_in(4) ? core::IdRequest::exactly(1, count)
                                     : core::IdRequest{{0, last_id}, false, count};
    fleet.timing = {.lease_ttl_ms = random.pick({2000, 3000}),
                    .cool_down_ms = random.pick({0, 0, 1000}),
                    .grace_ms = random.pick({2000, 4000})};
    fleet.worker_count = 1;
    fleet.servers = random.between(2, 3);
    fleet.databases = random.between(0, 1);
    fleet.backends = random.between(1, 3);
    fleet.startup_us = random.pick({0, second_us});
    fleet.storm_us = 8 * second_us;
    fleet.think_us = 3 * second_us;
    fleet.stall_us = random.pick({second_us / 20, second_us, 3 * second_us});
    fleet.faults = random.between(2, 12);
    fleet.odds.crash_at_write *= 3;
    fleet.odds.message_fault = random.pick({0, 8, 30});
    return fleet;
}

Scenario full_fleet() {
    return {.policy = {.needs_grant = true},
            .layouts = {core::Layout{}},
            .request = {{0, 1023}},
            .timing = {.lease_ttl_ms = 5000, .cool_down_ms = 1000, .grace_ms = 8000},
            .servers = 1024,
            .startup_us = 30 * second_us,
            .storm_us = 60 * second_us,
            .think_us = 20 * second_us,
            .stall_us = second_us / 2,
            .faults = 400,
            .wrong_clocks = true,
            .odds = {.deschedule = 1000, .disk_fault = 2000, .message_fault = 500}};
}

class Play {
public:
    Play(const Schedule &schedule, Tally &tally) : world_(schedule, tally), etcd_(world_) {
        scenario_ = schedule.kind == Kind::server  ? draw_server(random_)
                    : schedule.kind == Kind::fleet ? draw_fleet(random_)
                                                   : full_fleet();
    }

    std::string run() {
        Scheduler &scheduler = world_.scheduler;
        for (int64_t i = 0; i < scenario_.servers; i++)
            add_server(nullptr, random_.between(0, scenario_.startup_us));
        for (int64_t i = 0; i < scenario_.faults; i++)
            scheduler.after(random_.between(scenario_.startup_us, scenario_.storm_us - 1),
                            [this] { strike(); });
        scheduler.after(scenario_.storm_us, [this] { calm_down(); });
        scheduler.after(scenario_.storm_us + 60 * second_us,
                        [this] { world_.fail("liveness: a backend got no ID in the calm"); });
        scheduler.run();
        return verdict();
    }

private:
    bool has_registry() const { return scenario_.policy.needs_grant; }

    void add_server(const Server *original, int64_t delay_us) {
        Server &server = *servers_.emplace_back(
            std::make_unique<Server>(world_, etcd_, std::ssize(servers_), original));
        in_service_.push_back(&server);
        if (original != nullptr || (has_registry() && random_.one_in(2)))
            step_clock(server);
        world_.scheduler.after(delay_us, [&server] { server.start(); });
    }

    void retire(Server &server) {
        server.retire();
        std::erase(in_service_, &server);
    }

    void strike() {
        Server &server = *in_service_[random_.index(in_service_.size())];
        switch (random_.between(scenario_.has_counter ? -3 : -1, has_registry() ? 17 : 11)) {
        case -3:
        case -2:
            return server.counter.misbehave();
        case -1:
            if (scenario_.wrong_clocks)
                server.stop_clock(random_.between(0, scenario_.storm_us));
            return;
        case 0:
        case 1:
        case 2:
            return step_clock(server);
        case 3:
            return server.crash();
        case 4:
            return server.lose_power();
        case 5:
            server.disk.evict_clean_pages();
            return server.take_backup();
        case 6:
        case 7:
            return copy(server);
        case 8:
        case 9:
        case 10:
        case 11:
            return server.databases.empty() ? server.close_library() : run_sql(server);
        case 12:
        case 13:
            return server.release_worker_id();
        case 14:
            return server.restart_claimant();
        case 15:
        case 16:
            return server.freeze(random_.between(0, 3000 * scenario_.timing.lease_ttl_ms));
        default:
            world_.note("outage of etcd");
            etcd_.down_until_us = world_.scheduler.now_us() + random_.up_to(2 * scenario_.stall_us);
        }
    }

    // In the full fleet, a clock that leapt far would keep an id from the others for as long.
    int64_t draw_distance_ms() {
        const bool far = world_.schedule.kind != Kind::full_fleet && random_.one_in(6);
        return 1 + random_.up_to(far ? random_.pick({600'000, year_ms / 16})
                                     : scenario_.stall_us / 250 + scenario_.policy.tolerance_ms);
    }

    void step_clock(Server &server) {
        if (scenario_.wrong_clocks)
            server.step_clock(draw_distance_ms() * random_.pick({-1, -1, 1}));
    }

    // With no registry, two servers that share a worker id are outside the guarantees.
    void copy(Server &original) {
        if (random_.one_in(2))
            original.take_backup();
        add_server(&original, random_.up_to(scenario_.stall_us));
        const bool keeps_running = world_.schedule.kind == Kind::fleet && random_.one_in(2);
        world_.note(keeps_running ? "clone" : "failover", original.number);
        if (!keeps_running)
            retire(original);
    }

    void run_sql(Server &server) {
        Database &database = server.databases[random_.index(server.databases.size())];
        const Database &source = server.databases[random_.index(server.databases.size())];
        const int64_t choice = random_.between(0, 3);
        world_.note(choice == 0 ? "dropped extension" : choice == 1 ? "restored dump" : "floor");
        if (choice == 0)
            database.start_over();
        else if (choice == 1)
            database.restore(source.as_of(random_.index(source.wal_size() + 1)), random_.one_in(2));
        else
            database.restore(foreign_dump(server.clock_ms()), random_.one_in(2));
    }

    // A dump from a server whose clock was ahead, or what snowflake_advance() stores.
    Database foreign_dump(int64_t now_ms) {
        const auto worker_id = static_cast<int32_t>(random_.between(
            Database::every_worker, scenario_.request.range.last + scenario_.worker_count - 1));
        const int64_t last_ms = now_ms + draw_distance_ms();
        const int64_t lead_ms = random_.pick({0, scenario_.policy.margin_ms});
        world_.latest_ms = std::max(world_.latest_ms, last_ms);

        Database dump;
        dump.raise(std::nullopt, {worker_id, core::Horizon::clamped(last_ms, lead_ms)});
        dump.store({last_ms, worker_id, INT32_MAX});
        dump.has_foreign_floor = true;
        return dump;
    }

    // Faults end, clocks catch up, the limit on leaps is lifted, and there are enough ids for each
    // server.
    void calm_down() {
        scenario_.odds = {};
        scenario_.policy.max_leap_ms = 0;
        world_.calm = true;
        while (std::ssize(in_service_) >
               (scenario_.request.range.last - scenario_.request.range.first + 1) /
                   scenario_.request.count)
            retire(*in_service_[random_.index(in_service_.size())]);
        for (Server *server : in_service_) {
            server->resume_clock();
            world_.latest_ms = std::max(world_.latest_ms, server->clock_ms());
        }
        for (Server *server : in_service_)
            server->step_clock(world_.latest_ms - server->clock_ms());
        world_.unserved_backends = std::ssize(in_service_) * scenario_.backends;
    }

    std::string verdict() {
        world_.tally["block of IDs"] += std::ssize(world_.ledger.receipts());
        std::string failure = world_.ledger.find_duplicate(has_registry());
        if (failure.empty())
            failure = world_.ledger.find_disorder();
        if (failure.empty())
            failure = world_.ledger.find_disorder_among_workers();
        if (failure.empty() && has_registry())
            failure = etcd_.find_trespass(world_.ledger);
        return failure.empty() ? world_.failure : failure;
    }

    World world_;
    Random &random_ = world_.random;
    Scenario &scenario_ = world_.scenario;
    Etcd etcd_;
    std::vector<std::unique_ptr<Server>> servers_;
    std::vector<Server *> in_service_;
};

} // namespace

std::string run(const Schedule &schedule, Tally &tally) {
    return Play(schedule, tally).run();
}

} // namespace snowflake::sim

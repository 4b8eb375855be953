// What an ID from the embedded library costs, beside a bare reading of the clock in the same run.
#include "lib/snowflake.hpp"
#include "support/temporary_folder.hpp"

#include <benchmark/benchmark.h>

#include <cstdio>
#include <ctime>
#include <map>

namespace {

constexpr double greatest_ratio = 1.0;

const snowflake::Generator &generator() {
    static const snowflake::test::TemporaryFolder folder;
    static const snowflake::Generator wide(
        1, folder.path(), {.layout = snowflake::Layout("worker_bits=2 sequence_bits=20")});
    return wide;
}

void bare_clock(benchmark::State &state) {
    timespec now{};
    for ([[maybe_unused]] auto iteration : state) {
        clock_gettime(CLOCK_REALTIME, &now);
        benchmark::DoNotOptimize(now);
    }
}

void next_id(benchmark::State &state) {
    const snowflake::Generator &ids = generator();
    for ([[maybe_unused]] auto iteration : state)
        benchmark::DoNotOptimize(ids.next());
}

void next_1000_ids(benchmark::State &state) {
    const snowflake::Generator &ids = generator();
    while (state.KeepRunningBatch(1000))
        benchmark::DoNotOptimize(ids.next(1000));
}

BENCHMARK(bare_clock);
BENCHMARK(next_id);
BENCHMARK(next_1000_ids);

// Keeps each benchmark's median processor time, in nanoseconds.
class Medians final : public benchmark::ConsoleReporter {
public:
    Medians() : ConsoleReporter(OO_None) {}

    void ReportRuns(const std::vector<Run> &runs) override {
        ConsoleReporter::ReportRuns(runs);
        for (const Run &run : runs)
            if (run.aggregate_name == "median")
                ns[run.run_name.function_name] = run.GetAdjustedCPUTime();
    }

    std::map<std::string, double> ns;
};

} // namespace

int main(int argc, char **argv) {
    // Many short rounds in random order, so that a busy moment falls on no one alone.
    std::vector<std::string> flags{"--benchmark_repetitions=41", "--benchmark_min_time=0.05",
                                   "--benchmark_enable_random_interleaving=true",
                                   "--benchmark_display_aggregates_only=true"};
    std::vector<char *> arguments(argv, argv + argc);
    for (std::string &flag : flags)
        arguments.insert(arguments.begin() + 1, flag.data());
    int count = static_cast<int>(arguments.size());
    benchmark::Initialize(&count, arguments.data());

    Medians medians;
    benchmark::RunSpecifiedBenchmarks(&medians);
    if (medians.ns.contains("next_id") && medians.ns.contains("bare_clock"))
        std::printf("An ID costs %.2f times a bare clock_gettime. The target is at most %.1f.\n",
                    medians.ns["next_id"] / medians.ns["bare_clock"], greatest_ratio);
}

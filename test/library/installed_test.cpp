// The embedded library as an application sees it: through its public header alone.
#include "lib/snowflake.hpp"
#include "support/temporary_folder.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#ifdef __linux__
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#endif

namespace snowflake {
namespace {

using namespace std::chrono_literals;

std::optional<Error> error_of(const std::function<void()> &call) {
    try {
        call();
    } catch (const Error &error) {
        return error;
    }
    return std::nullopt;
}

bool fails(Cause cause, const std::string &words, const std::function<void()> &call) {
    const std::optional<Error> error = error_of(call);
    if (error && error->cause() == cause && std::string{error->what()}.find(words) != words.npos)
        return true;
    ADD_FAILURE() << "expected \"" << words << "\", got: " << (error ? error->what() : "no error");
    return false;
}

// Only Linux has a way.
pid_t fork_without_handlers() {
#ifdef __linux__
    return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
#else
    return fork();
#endif
}

// A child that hangs is ended by its alarm. One that throws must not go on to run the other tests.
pid_t start_child(const std::function<bool()> &check, pid_t (*make_child)() = fork) noexcept {
    const pid_t child = make_child();
    if (child == 0) {
        alarm(60);
        _exit(check() ? 0 : 1);
    }
    return child;
}

bool passed(pid_t child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
}

// One process waits until another has come so far.
class Signal {
public:
    Signal() { EXPECT_EQ(pipe(ends_.data()), 0); }
    bool send() const { return write(ends_[1], "!", 1) == 1; }
    bool await() const {
        char byte = 0;
        return read(ends_[0], &byte, 1) == 1;
    }

private:
    std::array<int, 2> ends_{};
};

struct Library : testing::Test {
    std::string state_file() const {
        std::string bytes(5000, '\0');
        std::ifstream(folder + "/7").read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
        return bytes;
    }

    test::TemporaryFolder parent;
    const std::string folder = parent.path() / "ids";
};

// On macOS, a program's globals are made before the library's own constructors run. So is this ID.
int64_t early_id = 0;
[[gnu::constructor(101)]] void take_an_early_id() {
    early_id = Generator(7, test::TemporaryFolder().path()).next();
}

TEST_F(Library, AGeneratorWorksBeforeTheLibraryHasStarted) {
    EXPECT_EQ(Layout().decode(early_id).worker_id, 7);
}

TEST_F(Library, AnIdBearsTheTimeAndTheWorkerId) {
    const Generator generator(7, folder);
    const Time before = std::chrono::floor<Milliseconds>(std::chrono::system_clock::now());
    const Fields fields = generator.layout().decode(generator.next());
    EXPECT_TRUE(before <= fields.time && fields.time <= std::chrono::system_clock::now());
    EXPECT_EQ(fields.worker_id, generator.worker_id());
    EXPECT_EQ(fields.worker_id, 7);
    EXPECT_FALSE(fields.datacenter_id);
}

TEST_F(Library, AMillionIdsEachLieBetweenTwoReadings) {
    const Generator generator(3, folder, {.layout = Layout("worker_bits=2 sequence_bits=20")});
    int misdated = 0;
    for (int i = 0; i < 1'000'000; i++) {
        const auto before = std::chrono::system_clock::now();
        const int64_t id = generator.next();
        const auto after = std::chrono::system_clock::now();
        const Time time = generator.layout().decode(id).time;
        misdated += time + 1ms <= before || time > after ? 1 : 0;
    }
    EXPECT_EQ(misdated, 0);
}

TEST_F(Library, RangesThatOverlapShareEachIdsSequence) {
    const Layout narrow("sequence_bits=0");
    const Generator three(7, folder, {.layout = narrow, .worker_count = 3});
    const Generator one(8, folder, {.layout = narrow});
    std::vector<int64_t> ids;
    while (ids.size() < 100 || narrow.decode(ids.back()).worker_id != 9) {
        ids.push_back(one.next());
        const std::vector<int64_t> more = three.next(2);
        ids.insert(ids.end(), more.begin(), more.end());
    }
    std::sort(ids.begin(), ids.end());
    EXPECT_TRUE(std::adjacent_find(ids.begin(), ids.end()) == ids.end());
    EXPECT_EQ(three.worker_ids(), (std::vector{7, 8, 9}));
    EXPECT_EQ(three.counters().ids_issued, std::ssize(ids));

    fails(Cause::bad_argument, "worker_count 3",
          [&] { Generator(1022, folder, {.worker_count = 3}); });
    fails(Cause::bad_argument, "worker_count 0",
          [&] { Generator(1, folder, {.worker_count = 0}); });
}

TEST_F(Library, CarryingTheSequenceSpreadsSlowIds) {
    const Generator generator(7, folder, {.carry_sequence = true});
    for (int i = 0; i < 8; i++, std::this_thread::sleep_for(1ms))
        EXPECT_EQ(generator.next() % 4, i % 4);
}

TEST_F(Library, BatchesAndBlocksRiseThroughSpentMilliseconds) {
    const Generator generator(7, folder, {.layout = Layout("js53")});
    std::vector<int64_t> ids = generator.next(1000);
    for (const Block &block : generator.reserve(1000))
        for (int64_t i = 0; i < block.count; i++)
            ids.push_back(block.first + i);
    ids.push_back(generator.next());

    EXPECT_EQ(ids.size(), 2001U);
    EXPECT_EQ(generator.counters().ids_issued, 2001);
    EXPECT_TRUE(std::adjacent_find(ids.begin(), ids.end(), std::greater_equal{}) == ids.end());
    for (const int64_t id : ids)
        ASSERT_EQ(generator.layout().decode(id).worker_id, 7);
    EXPECT_TRUE(generator.next(0).empty());
}

TEST_F(Library, ALayoutDecodesMakesAndBounds) {
    constexpr int64_t tweet = 1541815603606036480;
    const Layout twitter("Twitter");
    const Fields fields = twitter.decode(tweet);
    EXPECT_EQ(fields.time.time_since_epoch().count(), 1656432460105);
    EXPECT_EQ(fields.worker_id, 378);
    EXPECT_TRUE(fields.datacenter_id == 11 && fields.worker_in_dc == 26);
    EXPECT_EQ(twitter.make(fields.time, 378, 0), tweet);
    EXPECT_EQ(twitter.min_id(fields.time), twitter.make(fields.time, 0, 0));
    EXPECT_EQ(twitter.max_id(fields.time), twitter.make(fields.time, 1023, 4095));
    EXPECT_EQ(twitter.max_id(Time::max()), INT64_MAX);
    EXPECT_EQ(twitter.make(fields.time + 999us, 378, 0), tweet);
    EXPECT_EQ(twitter.min_id(fields.time - 999us), twitter.min_id(fields.time));
    EXPECT_EQ(twitter.max_id(fields.time + 999us), twitter.max_id(fields.time));
    EXPECT_EQ(from_base62(to_base62(tweet)), tweet);
    EXPECT_TRUE(Layout(twitter.to_string()) == twitter && Layout("default") == Layout());
}

TEST_F(Library, TimesAreExactToTheMicrosecond) {
    constexpr int64_t row = 568469873039769601;
    const Layout cockroach("cockroachdb");
    const auto exact_time = [&](int64_t id) {
        const auto fields = cockroach.decode(id);
        return fields.time + fields.fraction;
    };
    const auto time = exact_time(row);
    EXPECT_EQ(time.time_since_epoch().count(), 1593553637622000);
    EXPECT_EQ(exact_time(row + (1 << 15)), time + 10us);
    EXPECT_EQ(cockroach.make(time + 19999ns, 1, 0), row + (1 << 15));
    EXPECT_EQ(cockroach.min_id(time), row - 1);
    EXPECT_EQ(cockroach.min_id(time + 1ns), row - 1 + (1 << 15));
    EXPECT_EQ(cockroach.max_id(time - 1ns), row - 2);
    EXPECT_EQ(Layout("bluesky epoch=1969-12-31").max_id(Time{} - 1ns) >> 10, 86'399'999'999);
    EXPECT_EQ(from_base32("1226no640j7q"), 38358284406638839);
    EXPECT_EQ(to_base32(38358284406638839), "01226N0640J7Q");
    fails(Cause::bad_argument, "base32", [] { from_base32("U"); });
    fails(Cause::bad_argument, "unsigned ID 18446744073709551615", [] { Layout().decode(-1); });
}

TEST_F(Library, TheFirstHourHoldsNoIds) {
    const Layout twitter("twitter");
    const Time first{1'288'834'974'657ms + 1h};
    EXPECT_TRUE(twitter.is_id(twitter.make(first, 0, 0)));
    EXPECT_FALSE(twitter.is_id(twitter.make(first, 0, 0) - 1));
    fails(Cause::outside_life, "first hour", [&] { twitter.decode(13179370605); });
    fails(Cause::outside_life, "first hour", [&] { twitter.make(first - 1ms, 0, 0); });
}

TEST_F(Library, ACancelledThreadEndsOnlyOutsideTheWorkOnFiles) {
    std::optional<Generator> generator(std::in_place, 7, folder);
    int steps = 0;
    const auto when_cancelled = [&](const std::function<void()> &step) {
        std::thread([&] {
            pthread_cancel(pthread_self());
            step();
            steps++;
            pthread_testcancel();
            ADD_FAILURE() << "the cancellation was lost";
        }).join();
    };
    when_cancelled([&] { generator->next(); });
    EXPECT_EQ(steps, 1) << "the renewal was cut short";
    when_cancelled([&] { generator.reset(); });
    when_cancelled([&] { generator.emplace(7, folder); });
    EXPECT_EQ(steps, 3);
}

TEST_F(Library, TheExtremeTimesOfEveryUnitClamp) {
    const auto clamps = [](auto unit) {
        using Point = TimeIn<decltype(unit)>;
        const Layout layout;
        for (const Point time : {Point::min(), Point::max()}) {
            const int64_t end = time == Point::min() ? 0 : INT64_MAX;
            EXPECT_TRUE(layout.min_id(time) == end && layout.max_id(time) == end);
            fails(Cause::outside_life, "outside", [&] { layout.make(time, 0, 0); });
        }
    };
    clamps(1ns);
    clamps(1us);
    clamps(1ms);
    clamps(1s);
    clamps(1h);
    clamps(1.0s);
}

TEST_F(Library, ABadArgumentIsNamedAndMakesNoFolder) {
    const auto bad = [](const char *words, const std::function<void()> &call) {
        fails(Cause::bad_argument, words, call);
    };
    const auto bad_options = [&](const char *words, const Options &options) {
        bad(words, [&] { Generator(7, folder, options); });
    };
    bad("worker id 1024", [&] { Generator(1024, folder); });
    bad("worker id -1", [&] { Generator(-1, folder); });
    bad("worker id 4294967303", [&] { Generator((int64_t{1} << 32) + 7, folder); });
    bad("path is empty", [] { Generator(7, ""); });
    bad_options("sonyflake", {.layout = Layout("sonyflake")});
    bad_options("clock_tolerance -1 ms", {.clock_tolerance = -1ms});
    bad_options("safety_margin 0 ms", {.safety_margin = 0ms});
    bad_options("max_clock_leap", {.max_clock_leap = Milliseconds::max()});
    bad("\"twiter\"", [] { Layout{"twiter"}; });
    bad("ID -1", [] { Layout().decode(-1); });
    bad("sequence 4096", [] { Layout().make(Time{1'700'000'000'000ms}, 0, 4096); });
    bad("base62", [] { from_base62("no!"); });
    EXPECT_FALSE(std::filesystem::exists(folder));

    bad("count -1", [&] { Generator(7, folder).reserve(-1); });
    bad("count 1000000001", [&] { Generator(7, folder).next(1'000'000'001); });
    fails(Cause::outside_life, "2020-01-01", [] { Layout().make(Time::min(), 0, 0); });
    fails(Cause::outside_life, "2200-01-01",
          [&] { Generator(7, folder, {.layout = Layout("epoch=2200-01-01")}).next(); });
}

TEST_F(Library, FileErrorsNameThePathAndEndWithTheirCause) {
    fails(Cause::file_error, folder + "/a/b\": No such file",
          [&] { Generator(7, folder + "/a/b"); });
    {
        const Generator generator(7, folder);
        std::filesystem::create_symlink("/dev/full", folder + "/7.tmp");
        fails(Cause::file_error, folder + "/7\": No space left", [&] { generator.next(); });
        EXPECT_GT(generator.next(), 0);
    }
    std::ofstream(folder + "/7") << "garbled";
    fails(Cause::damaged_file, folder + "/7\" is damaged", [&] { Generator(7, folder); });
    std::filesystem::remove(folder + "/7");
    EXPECT_GT(Generator(7, folder).next(), 0);
}

// If a destructor left the horizon ahead, the next call would wait for an hour.
TEST_F(Library, ANewGeneratorForEveryCallRepeatsNothing) {
    int64_t last = 0;
    for (int call = 0; call < 30; call++) {
        const int64_t id = Generator(7, folder, {.safety_margin = 1h}).next();
        ASSERT_GT(id, last);
        last = id;
    }
}

TEST_F(Library, GeneratorsShareASequenceHoweverTheFolderIsSpelled) {
    const Generator one(7, folder);
    std::filesystem::create_directory_symlink(folder, parent.path() / "link");
    const Generator other(7, parent.path() / "link/.");
    for (int call = 0; call < 1000; call++) {
        const int64_t id = one.next();
        ASSERT_GT(other.next(), id);
    }
}

#ifdef __linux__
// The mount is the child's alone. Where the kernel allows it none, there is nothing to test.
TEST_F(Library, GeneratorsShareASequenceThroughABindMount) {
    const std::string mounted = parent.path() / "mounted";
    std::filesystem::create_directory(mounted);
    EXPECT_TRUE(passed(start_child([&] {
        const Generator one(7, folder);
        one.next();
        return unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
               mount(folder.c_str(), mounted.c_str(), "none", MS_BIND, nullptr) != 0 ||
               Generator(7, mounted).counters().ids_issued == 1;
    })));
}
#endif

// With this margin no renewal is due, so only the look at the lock can stop the first generator.
TEST_F(Library, ANewGeneratorTakesOverFromOneWhoseFolderWasRemoved) {
    const Generator old(7, folder, {.safety_margin = 1h});
    const int64_t last = old.next();
    std::filesystem::remove_all(folder);
    EXPECT_GT(Generator(7, folder).next(), last);
    fails(Cause::file_error, "was removed", [&] { old.next(); });
}

TEST_F(Library, ANewGeneratorDoesNotShareALostLock) {
    const Generator old(7, folder);
    std::filesystem::remove(folder + "/7.lock");
    EXPECT_GT(Generator(7, folder).next(), 0);
    fails(Cause::file_error, "was removed", [&] { old.next(); });
}

TEST_F(Library, ADaemonThatClosesItsDescriptorsIsRefused) {
    EXPECT_TRUE(passed(start_child([&] {
        const Generator generator(7, folder);
        for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++)
            close(descriptor);
        return fails(Cause::file_error, "7.lock", [&] { generator.next(); });
    })));
}

TEST_F(Library, AChildCanUseNeitherTheParentsGeneratorNorItsWorkerId) {
    for (pid_t (*const make_child)() : {fork_without_handlers, +[] { return fork(); }}) {
        std::optional<Generator> generator{std::in_place, 7, folder, Options{.safety_margin = 1h}};
        const int64_t before = generator->next();
        const std::string stored = state_file();
        const std::string holder = "in use by process " + std::to_string(getpid()) + ".";

        const auto in_child = [&] {
            const bool refused =
                fails(Cause::forked, "before a fork", [&] { generator->next(); }) &&
                fails(Cause::forked, "before a fork", [&] { generator->counters(); });
            generator.reset();
            return refused && fails(Cause::worker_in_use, holder, [&] { Generator(7, folder); }) &&
                   Layout().decode(Generator(8, folder).next()).worker_id == 8;
        };
        EXPECT_TRUE(passed(start_child(in_child, make_child)));
        EXPECT_TRUE(state_file() == stored) << "the child's destructor wrote to the state file";
        EXPECT_GT(generator->next(), before);
    }
}

TEST_F(Library, AChildThatOutlivesItsParentDoesNotHoldTheWorkerId) {
    const Signal grandchild_runs;
    const Signal test_is_over;
    EXPECT_TRUE(passed(start_child([&]() -> bool {
        const Generator generator(7, folder);
        start_child([&] { return grandchild_runs.send() && test_is_over.await(); });
        _exit(0); // as in a crash, with no destructor
    })));
    EXPECT_TRUE(grandchild_runs.await());
    EXPECT_FALSE(error_of([&] { Generator(7, folder).next(); }));
    EXPECT_TRUE(test_is_over.send());
}

// One thread is nearly always in a renewal, and the other in a constructor or a destructor.
TEST_F(Library, AForkWhileOtherThreadsHoldLocksLeavesTheChildFree) {
    std::optional<Generator> generator{std::in_place, 7, folder, Options{.safety_margin = 1ms}};
    std::atomic<bool> done = false;
    std::thread renewing([&] {
        while (!done)
            generator->reserve(5000);
    });
    std::thread constructing([&] {
        while (!done)
            EXPECT_FALSE(error_of([&] { Generator(8, folder).next(); }));
    });

    for (int child = 0; child < 20; child++)
        EXPECT_TRUE(passed(start_child([&] {
            const bool refused = fails(Cause::forked, "fork", [&] { generator->next(); });
            generator.reset();
            return refused && Generator(9, folder).next() > 0;
        })));
    done = true;
    renewing.join();
    constructing.join();
}

} // namespace
} // namespace snowflake

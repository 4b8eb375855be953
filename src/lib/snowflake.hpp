// Snowflake IDs in an application's own process: 64 bits, sorted by time, and never repeated.
//
// This is the library's only header. It needs C++17. The manual is docs/library.md.
//
// A later release may add causes, and members at the end of a struct. The namespaces within
// snowflake are private.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace snowflake {

namespace lib {
class Issuer;
struct GeneratorAccess;
struct LayoutAccess;
} // namespace lib

using Milliseconds = std::chrono::milliseconds;
using Microseconds = std::chrono::microseconds;
template <typename Unit>
using TimeIn = std::chrono::time_point<std::chrono::system_clock, Unit>;
using Time = TimeIn<Milliseconds>;

enum class Cause {
    bad_argument,
    clock_behind,  // by more than the tolerance, or standing still; it ends when the clock catches
                   // up
    clock_leapt,   // further than max_clock_leap
    outside_life,  // the time is before the end of the layout's first hour, or past its end
    worker_in_use, // another process has this worker id and this state folder
    no_worker_id,  // the registry granted none within 5 s
    forked,        // the generator belongs to the parent process
    file_error,    // the state folder cannot be read or written, or has lost its lock file
    damaged_file,  // the state file has no valid record, or a later format
};

// what() says what happened, gives the figures, and says what to do.
class Error : public std::runtime_error {
public:
    Error(Cause cause, const std::string &text) : std::runtime_error(text), cause_(cause) {}

    Cause cause() const noexcept { return cause_; }

private:
    Cause cause_;
};

struct Fields {
    Time time;
    int32_t worker_id = 0; // the whole field
    int32_t sequence = 0;
    // These two split the worker field, where the layout has datacenter bits.
    std::optional<int32_t> datacenter_id{};
    std::optional<int32_t> worker_in_dc{};
    // What `time` leaves out, where the layout's tick is in microseconds.
    Microseconds fraction{0};
};

// How an ID divides into time, worker and sequence.
class Layout {
public:
    // The preset "default".
    Layout();
    // As in SQL: "js53", or "epoch=2024-01-01 worker_bits=8 sequence_bits=14".
    explicit Layout(std::string_view text);

    std::string to_string() const;

    // False for a number that is negative, too wide, or in the layout's first hour, as a key from
    // a sequence is. decode() throws for those.
    bool is_id(int64_t number) const;

    Fields decode(int64_t id) const;

    // The inverse of decode(), for backfills. Nothing keeps its results from repeating. Here and
    // below, a time may have any unit, as system_clock::now() does, and the result is exact.
    template <typename Unit>
    int64_t make(TimeIn<Unit> time, int64_t worker_id, int64_t sequence) const {
        return make(to_instant(time, Round::down), worker_id, sequence);
    }

    // The lowest ID at or after a time, and the highest at or before it. Both clamp.
    template <typename Unit>
    int64_t min_id(TimeIn<Unit> time) const {
        return min_id(to_instant(time, Round::up));
    }
    template <typename Unit>
    int64_t max_id(TimeIn<Unit> time) const {
        return max_id(to_instant(time, Round::down));
    }

    bool operator==(const Layout &other) const { return words_ == other.words_; }
    bool operator!=(const Layout &other) const { return words_ != other.words_; }

private:
    // A time in two parts, because not every Time fits in 64 bits of microseconds.
    struct Instant {
        Time whole;
        Microseconds rest{0}; // at most a millisecond, either way
    };
    enum class Round { down, up };

    template <typename Unit>
    static Instant to_instant(TimeIn<Unit> time, Round round) {
        // Times beyond every layout's life are clamped first, since converting them can overflow.
        constexpr double far_seconds = 1e13;
        const double seconds = std::chrono::duration<double>(time.time_since_epoch()).count();
        if (!(seconds > -far_seconds && seconds < far_seconds))
            return {seconds < 0 ? Time::min() : Time::max()};
        const Time whole = std::chrono::time_point_cast<Milliseconds>(time);
        return {whole, round == Round::up ? std::chrono::ceil<Microseconds>(time - whole)
                                          : std::chrono::floor<Microseconds>(time - whole)};
    }

    int64_t make(Instant time, int64_t worker_id, int64_t sequence) const;
    int64_t min_id(Instant time) const;
    int64_t max_id(Instant time) const;

    friend lib::LayoutAccess;
    std::array<uint64_t, 2> words_;
};

// 11 letters and digits that sort as the IDs do, and back.
std::string to_base62(int64_t id);
int64_t from_base62(std::string_view text);

// 13 characters of Crockford's alphabet, as in a TSID, and back. Letter case does not matter.
std::string to_base32(int64_t id);
int64_t from_base32(std::string_view text);

// What to do while the clock is further behind than the tolerance.
enum class OnClockRollback {
    refuse,
    count_on,      // from the last ID, as the server's setting "continue" does
    switch_worker, // go on with another of our worker ids
};

struct Options {
    Layout layout{};
    Milliseconds clock_tolerance{1000}; // the longest step back that is waited out
    Milliseconds safety_margin{1000};   // how far ahead last_ts is written
    Milliseconds max_clock_leap{std::chrono::hours{30 * 24}}; // 0 accepts any leap forward
    OnClockRollback on_clock_rollback = OnClockRollback::refuse;
    int64_t worker_count = 1;    // the worker id and those after it, or as many from the registry
    bool carry_sequence = false; // spread a quiet program's IDs evenly over id % n
};

// An etcd, a ZooKeeper or a PostgreSQL that hands out worker ids. An empty text means "not set".
struct Registry {
    std::string endpoints{}; // etcd's URLs, ZooKeeper's hosts, or a libpq connection string
    std::string prefix = "/idgen/workers/";
    std::string worker_range{};         // such as "32-63"
    std::optional<int64_t> worker_id{}; // claim this id, and not the lowest free one
    std::string owner{};                // for the audit trail; the host and the folder if empty

    std::string ca_file{}; // these three are for etcd
    std::string cert_file{};
    std::string key_file{};
    std::string user{}; // these two are for etcd and ZooKeeper
    std::string password_file{};

    Milliseconds lease_ttl{10'000};
    Milliseconds cool_down{30'000};
    Milliseconds grace{120'000}; // how long an outage is ridden out
};

// The IDs from `first` to `first + count - 1`.
struct Block {
    int64_t first = 0;
    int64_t count = 0;
};

struct Counters {
    int64_t ids_issued = 0;
    int64_t sequence_waits = 0;
    int64_t clock_waits = 0;
    int64_t clock_refusals = 0;
    int64_t clock_leaps = 0;
    int64_t persists = 0;
    int64_t clock_switches = 0;
};

// Any number of threads may call one generator at once. All generators of a process that have the
// same worker id and state folder draw on one sequence, and so do copies.
class Generator {
public:
    // The folder is made if its parent exists.
    Generator(int64_t worker_id, const std::string &state_folder, const Options &options = {});
    // Waits up to 5 s for a worker id. Link with the pkg-config package snowflake-etcd.
    Generator(const Registry &registry, const std::string &state_folder,
              const Options &options = {});
    // The same with the other stores. Link with snowflake-zookeeper or snowflake-postgres.
    static Generator with_zookeeper(const Registry &registry, const std::string &state_folder,
                                    const Options &options = {});
    static Generator with_postgres(const Registry &registry, const std::string &state_folder,
                                   const Options &options = {});

    // Moving copies, so that no generator is ever left empty.
    Generator(const Generator &) = default;
    Generator &operator=(const Generator &) = default;

    int64_t next() const;
    // In rising order. These two read the clock once for each millisecond that they fill.
    std::vector<int64_t> next(int64_t count) const;
    std::vector<Block> reserve(int64_t count) const;

    // The first, and all. With a registry they can change, if the process was cut off for longer
    // than the grace.
    int32_t worker_id() const;
    std::vector<int32_t> worker_ids() const;
    const Layout &layout() const { return options_.layout; }
    // Of all generators that share the sequence, since the first of them was made.
    Counters counters() const;

private:
    friend lib::GeneratorAccess;
    Generator(std::shared_ptr<lib::Issuer> issuer, const Options &options)
        : options_(options), issuer_(std::move(issuer)) {}

    Options options_;
    std::shared_ptr<lib::Issuer> issuer_;
};

} // namespace snowflake

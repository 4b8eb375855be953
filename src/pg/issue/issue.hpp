// Issues IDs in this backend.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/shortcut.hpp"
#include "core/support/cached_clock.hpp"
#include "pg/base/caller.hpp"
#include "pg/base/refusal.hpp"

namespace snowflake::pg {

// All that this backend keeps from one call to the next.
struct HotPath {
    core::CachedClock<> clock;
    core::Policy policy; // as the slow path last saw it
    // One set is for calls in the database's layout, and one for calls that name another. The
    // first needs more of the table: that it records that layout, and no other.
    std::array<core::GeneratorSet, 2> sets;
    std::array<core::Shortcut, 2> shortcuts;
};

extern HotPath hot_path;

// Makes the next call read the settings and the state table again.
void close_hot_path();

// What stops a primary's backend before it has looked at a worker id. Null if nothing does.
const Refusal *check_backend(const core::Layout &layout);

// To be called in each statement, before its first ID.
void prepare_to_issue();

// Warns once in each connection, and again if it then uses a layout that ends sooner still.
void warn_of_layout_end(const core::Layout &layout);

core::Block issue_slowly(const Caller &caller, int64 count);

// From 1 to `count` consecutive IDs, or an error.
[[gnu::noinline]] inline core::Block issue(Oid function, const core::Layout &layout,
                                           bool names_layout, int64 count) {
    core::GeneratorSet &set = hot_path.sets[names_layout];
    core::Shortcut &shortcut = hot_path.shortcuts[names_layout];
    const core::GeneratorSet::Taken taken =
        set.try_take(layout, count, hot_path.policy, hot_path.clock);
    if (taken.generator != nullptr) {
        shortcut.open(set, taken, layout);
        return taken.block;
    }
    shortcut.close();
    // A copy, since the database's layout may be read anew while the call waits.
    return issue_slowly({core::Layout(layout), names_layout, function}, count);
}

[[gnu::always_inline]] inline int64 issue_one(FunctionCallInfo fcinfo, const core::Layout &layout,
                                              bool names_layout) {
    if (const core::Block block =
            hot_path.shortcuts[names_layout].try_take(layout, hot_path.clock.wall_ms())) [[likely]]
        return block.first_id;
    return issue(fcinfo->flinfo->fn_oid, layout, names_layout, 1).first_id;
}

} // namespace snowflake::pg

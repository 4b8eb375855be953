// The differences between the server versions that we support, 14 to 19. Those of their planners
// are in planner/compat.hpp.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/support/ascii.hpp"

extern "C" {
#include "access/xlog.h"
#include "parser/parse_func.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/rangetypes.h"
#include "utils/rel.h"
#include "utils/wait_event.h"
#if PG_VERSION_NUM >= 150000
#include "access/xlogrecovery.h"
#endif
#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"
#endif
}

// From 16, a type's input function may be asked to report bad input without raising an error.
#if PG_VERSION_NUM < 160000
#define ereturn(context, value, ...) ereport(ERROR, __VA_ARGS__)
#endif

// From 19, a signal's handler has a second argument, and so SIG_IGN has a twin.
#if PG_VERSION_NUM < 190000
#define PG_SIG_IGN SIG_IGN
#endif

namespace snowflake::pg::compat {

// Finds a piece of shared memory by its name, or makes it and has `initialize` fill it.
inline void *attach_shared_memory(const char *name, size_t size, void (*initialize)(void *)) {
    bool found = false;
#if PG_VERSION_NUM >= 190000
    const auto call = [](void *memory, void *function) {
        (*static_cast<decltype(initialize) *>(function))(memory);
    };
    return GetNamedDSMSegment(name, size, call, &found, &initialize);
#elif PG_VERSION_NUM >= 170000
    return GetNamedDSMSegment(name, size, initialize, &found);
#else
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    void *memory = ShmemInitStruct(name, size, &found);
    if (!found)
        initialize(memory);
    LWLockRelease(AddinShmemInitLock);
    return memory;
#endif
}

// From 19 a tranche of locks is named once, when it is made. Before, each process has to name it.
inline int new_lock_tranche([[maybe_unused]] const char *name) {
#if PG_VERSION_NUM >= 190000
    return LWLockNewTrancheId(name);
#else
    return LWLockNewTrancheId();
#endif
}

inline void name_lock_tranche([[maybe_unused]] int tranche, [[maybe_unused]] const char *name) {
#if PG_VERSION_NUM < 190000
    LWLockRegisterTranche(tranche, name);
#endif
}

// Before 17, shared memory comes from the server's spare space, which an overflowing lock table can
// use up. So a preloaded library asks for its own, and has `Attach` take it as the server starts.
template <size_t (*Size)(), void (*Attach)()>
void reserve_shared_memory() {
#if PG_VERSION_NUM < 170000
    static const shmem_startup_hook_type next_startup = shmem_startup_hook;
    shmem_startup_hook = [] {
        if (next_startup != nullptr)
            next_startup();
        Attach();
    };
#if PG_VERSION_NUM >= 150000
    static const shmem_request_hook_type next_request = shmem_request_hook;
    shmem_request_hook = [] {
        if (next_request != nullptr)
            next_request();
        RequestAddinShmemSpace(Size());
    };
#else
    RequestAddinShmemSpace(Size());
#endif
#endif
}

// Before 17, pg_stat_activity shows every extension's waits as "Extension".
inline uint32 wait_event([[maybe_unused]] const char *name) {
#if PG_VERSION_NUM >= 170000
    return WaitEventExtensionNew(name);
#else
    return PG_WAIT_EXTENSION;
#endif
}

inline bool holds_lock(const LOCKTAG &tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

// The one that a primary writes, or a standby replays.
inline TimeLineID current_timeline() {
    TimeLineID replayed = 0;
    if (RecoveryInProgress()) {
        (void)GetXLogReplayRecPtr(&replayed);
        return replayed;
    }
#if PG_VERSION_NUM >= 150000
    return GetWALInsertionTimeLine();
#else
    return ThisTimeLineID;
#endif
}

// Empties a table as TRUNCATE does: its old file stays until the commit.
inline void give_new_file(Relation table) {
#if PG_VERSION_NUM >= 160000
    RelationSetNewRelfilenumber(table, table->rd_rel->relpersistence);
#else
    RelationSetNewRelfilenode(table, table->rd_rel->relpersistence);
#endif
}

#if PG_VERSION_NUM < 160000
// The server keeps its settings in a table, by name. This is where the name is, or belongs.
inline int place_of_setting(const char *name) {
    const auto precedes = [](const char *one, const char *other) {
        for (; *one != '\0' && core::ascii_lower(*one) == core::ascii_lower(*other); one++)
            other++;
        return core::ascii_lower(*one) < core::ascii_lower(*other);
    };
    const std::span table(get_guc_variables(), GetNumConfigOptions());
    return static_cast<int>(std::ranges::lower_bound(table, name, precedes, &config_generic::name) -
                            table.begin());
}

inline bool is_setting_at(int place, const char *name) {
    return place < GetNumConfigOptions() &&
           pg_strcasecmp(get_guc_variables()[place]->name, name) == 0;
}
#endif

// A setting or a placeholder, or null.
inline const config_generic *find_setting(const char *name) {
#if PG_VERSION_NUM >= 160000
    return find_option(name, false, true, ERROR);
#else
    const int place = place_of_setting(name);
    return is_setting_at(place, name) ? get_guc_variables()[place] : nullptr;
#endif
}

// Calls define(), which defines the setting of this name and looks at no other.
//
// Before 16, the server sorts all its settings by name again after adding each one, which would be
// most of the cost of a connection's first ID. It takes no time over a table of equal names. So we
// show it such a table, and then put the real one back, with the new setting in its place.
template <typename Define>
void add_setting([[maybe_unused]] const char *name, const Define &define) {
#if PG_VERSION_NUM < 160000
    const int place = place_of_setting(name);
    if (!is_setting_at(place, name)) { // a placeholder is replaced where it is
        static config_generic nameless{};
        nameless.name = "";
        const int count = GetNumConfigOptions();
        auto **real = static_cast<config_generic **>(palloc(count * sizeof(void *)));
        std::copy_n(get_guc_variables(), count, real);
        std::fill_n(get_guc_variables(), count, &nameless);
        PG_TRY();
        { define(); }
        PG_FINALLY();
        {
            const std::span table(get_guc_variables(), GetNumConfigOptions());
            std::copy_n(real, count, table.begin());
            std::rotate(table.begin() + place, table.begin() + count, table.end());
        }
        PG_END_TRY();
        return pfree(static_cast<void *>(real));
    }
#endif
    define();
}

// What a text setting or a placeholder began the connection with.
inline const char *reset_text(const config_generic &setting) {
#if PG_VERSION_NUM >= 190000
    return setting._string.reset_val;
#else
    return reinterpret_cast<const config_string &>(setting).reset_val;
#endif
}

inline void reserve_setting_prefix(const char *prefix) {
#if PG_VERSION_NUM >= 150000
    MarkGUCPrefixReserved(prefix);
#else
    EmitWarningsOnPlaceholders(prefix);
#endif
}

// The function that the parser would choose for a call, or InvalidOid.
inline Oid resolve_function(List *name, List *argument_names, int count, Oid *types,
                            bool expand_variadic) {
    Oid function = InvalidOid;
    Oid result_type = InvalidOid;
    Oid variadic_type = InvalidOid;
    Oid *declared_types = nullptr;
    bool returns_set = false;
    int variadic_count = 0;
    [[maybe_unused]] int how_far_it_matched = 0;
    func_get_detail(name, NIL, argument_names, count, types, expand_variadic, true, false,
#if PG_VERSION_NUM >= 190000
                    &how_far_it_matched,
#endif
                    &function, &result_type, &returns_set, &variadic_count, &variadic_type,
                    &declared_types, nullptr);
    return function;
}

inline RangeType *make_range(TypeCacheEntry *type, RangeBound *lower, RangeBound *upper) {
#if PG_VERSION_NUM >= 160000
    return ::make_range(type, lower, upper, false, nullptr);
#else
    return ::make_range(type, lower, upper, false);
#endif
}

// From 16, a member of a role is not always allowed to become it.
inline bool can_set_role(Oid member, Oid role) {
#if PG_VERSION_NUM >= 160000
    return member_can_set_role(member, role);
#else
    return is_member_of_role(member, role);
#endif
}

} // namespace snowflake::pg::compat

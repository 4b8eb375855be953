// The functions that the planner calls in place of nextval, currval, setval and lastval. For any
// sequence that is not parked, they call the server's own.
#include "adopt/sequences/last_keys.hpp"
#include "pg/base/defaults.hpp"
#include "pg/issue/issue.hpp"
#include "pg/planner/column_layouts.hpp"
#include "pg/state/database_layout.hpp"

#include <new>

extern "C" {
#include "catalog/dependency.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

void require(Oid sequence, AclMode any_of) {
    if (pg_class_aclcheck(sequence, GetUserId(), any_of) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE, get_rel_name(sequence));
}

// How the key that owns a parked sequence gets its IDs.
struct KeyDefault {
    ParkedSequence sequence;
    KeyIssuer issuer;
    Oid function;
    std::optional<core::Layout> layout;
};

std::optional<KeyDefault> key_default(const ParkedSequence &sequence) {
    Oid table = InvalidOid;
    int32 number = 0;
    if (!sequenceIsOwned(sequence.id, DEPENDENCY_AUTO, &table, &number))
        return std::nullopt;
    const FuncExpr *call = outer_call(default_of({table, static_cast<AttrNumber>(number)}));
    const Const *layout = issues_id(call) ? constant_layout(call) : nullptr;
    if (!issues_id(call) || (call->args != NIL && layout == nullptr))
        return std::nullopt;
    return KeyDefault{sequence, KeyIssuer(sequence), call->funcid,
                      layout != nullptr ? std::optional(datum_to_layout(layout->constvalue))
                                        : std::nullopt};
}

// A pooled optimizer takes an increment of n for a grant of n numbers, which some count down from
// the value and some up. The middle of 2n - 1 neighbours serves both.
int64 issue_with_neighbours(const KeyDefault &key) {
    prepare_to_issue();
    const core::Layout layout = key.layout ? *key.layout : database_layout();
    const int64 increment = key.sequence.increment;
    // With carry_sequence, a millisecond may begin a sixteenth of the way into its IDs.
    const int64 most = (layout.max_sequence() - layout.max_sequence() / 16) / 2 + 1;
    if (increment > most)
        ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
                errmsg("increment of sequence \"%s\" is too large for layout \"%s\"",
                       get_rel_name(key.sequence.id), layout_to_cstring(layout)),
                errhint("Lower the increment, and the application's allocation size, to %lld.",
                        static_cast<long long>(most)));

    const bool names_layout = key.layout && !is_database_layout(layout);
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        const core::Block block = issue(key.function, layout, names_layout, 2 * increment - 1);
        if (block.count == 2 * increment - 1)
            return block.first_id + increment - 1;
    }
}

template <typename T>
T *keep(FunctionCallInfo fcinfo, const T &value) {
    void *&place = fcinfo->flinfo->fn_extra;
    if (place == nullptr)
        place = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(T));
    return new (place) T(value);
}

} // namespace

// (sequence, ID): returns the ID, which a default has just issued for the sequence's key.
SQL_FUNCTION(snowflake_note_key) {
    const auto *issuer = static_cast<KeyIssuer *>(fcinfo->flinfo->fn_extra);
    if (issuer == nullptr) [[unlikely]]
        issuer = keep(fcinfo, KeyIssuer({PG_GETARG_OID(0), 1, 0}));
    issuer->note(PG_GETARG_INT64(1));
    return PG_GETARG_DATUM(1);
}

SQL_FUNCTION(snowflake_key_nextval) {
    const std::optional<ParkedSequence> parked = as_parked(PG_GETARG_OID(0));
    const auto *key = static_cast<KeyDefault *>(fcinfo->flinfo->fn_extra);
    if (!parked || key == nullptr || key->sequence.id != parked->id) {
        const std::optional<KeyDefault> found = parked ? key_default(*parked) : std::nullopt;
        if (!found)
            return DirectFunctionCall1(nextval_oid, PG_GETARG_DATUM(0));
        key = keep(fcinfo, *found);
    }
    require(parked->id, ACL_USAGE | ACL_UPDATE);
    const int64 id = issue_with_neighbours(*key);
    key->issuer.note(id);
    PG_RETURN_INT64(id);
}

SQL_FUNCTION(snowflake_key_currval) {
    const std::optional<ParkedSequence> parked = as_parked(PG_GETARG_OID(0));
    const std::optional<int64> id = parked ? last_key(*parked) : std::nullopt;
    if (!id)
        return DirectFunctionCall1(currval_oid, PG_GETARG_DATUM(0));
    require(PG_GETARG_OID(0), ACL_USAGE | ACL_SELECT);
    PG_RETURN_INT64(*id);
}

// It has no bearing on the next ID, and it leaves a parked sequence spent, as a restore needs it
// to.
SQL_FUNCTION(snowflake_key_setval) {
    const int64 value = PG_GETARG_INT64(1);
    const bool is_called = PG_NARGS() < 3 || PG_GETARG_BOOL(2);
    const std::optional<ParkedSequence> parked = as_parked(PG_GETARG_OID(0));
    DirectFunctionCall3(
        setval3_oid, PG_GETARG_DATUM(0),
        Int64GetDatum(parked ? std::clamp<int64>(value, 1, parked->highest) : value),
        BoolGetDatum(parked || is_called));
    if (parked && is_called)
        set_last_key(*parked, value);
    PG_RETURN_INT64(value);
}

SQL_FUNCTION(snowflake_key_lastval) {
    PG_RETURN_INT64(last_key_or_number());
}

} // namespace snowflake::pg

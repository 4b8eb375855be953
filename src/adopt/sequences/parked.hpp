// An adopted key keeps its sequence, so that applications can go on naming it. But the sequence
// must hand out nothing: neither small numbers, which another primary has too, nor numbers that
// count on from an ID. So adoption parks it, in one of two ways that a dump keeps.
//
//   - Its increment is the highest bigint. nextval then overflows, whatever setval has set.
//   - A pooled optimizer must still see an increment above 1. Then the sequence ends at 2, and is
//     spent.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/origins.hpp"

namespace snowflake::pg {

struct ParkedSequence {
    Oid id;
    int64 increment; // as the application knows it
    int64 highest;

    // The same number for all keys that shared one sequence. Each owns a parked one, and those have
    // the same first line in their comments.
    int64 group() const;
};

std::optional<ParkedSequence> as_parked(Oid sequence);

// The parked sequence that the column owns, or else the same column of a parent table.
std::optional<ParkedSequence> parked_sequence_of(Column column);

} // namespace snowflake::pg

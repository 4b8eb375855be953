// Where the values of keys go, in all of a database's code.
//
// A place holds values: a column, a variable, an argument. Reading the code links the places, and
// notes each hazard: something that goes wrong if a key gets there. Then the keys are spread along
// the links, and the hazards that they reach are the findings.
#pragma once

#include "adopt/trace/nodes.hpp"

extern "C" {
#include "utils/hsearch.h"
}

namespace snowflake::pg::trace {

struct Place {
    enum class Kind : std::uint8_t { column, argument, variable, result, cast };

    Kind kind;
    Oid type; // invalid for a dropped column
    int32 typmod = -1;
    const char *name = nullptr;
    Oid owner = InvalidOid; // a column's relation, or the function of an argument or a result
    AttrNumber number = 0;
    bool follows_query = false; // its type is that of whatever fills it, as in a view
    bool only_constants = false;
    bool has_wide_twin = false; // an overload of its function takes bigint here
    ListOf<Place> fields{};     // of a record or a cursor, as it was last filled

    ListOf<Place> copied_to{};
    ListOf<Place> computed_into{};
    ListOf<Place> gives_type_to{};

    // The key's column that each of these comes from, if any.
    const Place *holds = nullptr;
    const Place *affected_by = nullptr; // it holds the key, or something computed from it
    const Place *retyped_by = nullptr;  // it will become bigint

    bool is_key() const { return holds == this; }
};

// What is known of an expression.
struct Value {
    Oid type = InvalidOid;
    int32 typmod = -1;
    const char *name = nullptr;
    const char *literal = nullptr; // the text of a string, an integer or a relation's name
    ListOf<Place> sources{};       // it may be the content of one of these
    ListOf<Place> typed_by{};      // it becomes bigint if one of these does
    ListOf<Value> fields{};        // of a row that has no named type
    bool computed = false;         // from the sources, and so perhaps not as large
    bool constant = false;
    int padding = 0; // the characters that are joined to the source

    // It may also be the other.
    void merge(const Value &other);
};

// A function, view, rule, policy or index.
struct Site {
    const char *object;
    Oid function;
    Oid host;              // the relation that it is, or is on
    bool is_shared;        // it is a trigger function of several tables
    bool chooses = false;  // it looks at the trigger's table, so a statement may be for another
    bool is_vague = false; // it has code, or a sequence's name, that is not known until it runs
};

struct Hazard {
    enum class Kind : std::uint8_t {
        overflow, // the key is put into `place`, which is too small
        mismatch, // `place` is too small, and is compared with the key or copied to it
        cut,      // the key's digits are cut short
        call,     // no function or operator takes the key as bigint
        result,   // a row no longer has the types that its function returns
        assigned, // a trigger assigns to `place`
        asks,     // it asks for the number or the sequence of something that `what` names
        unread,   // the statement in `what` could not be analyzed
        broken,   // it fails already, with the message in `what`
    };

    Kind kind;
    const char *what = nullptr;
    const Place *place = nullptr;
    ListOf<Place> when{};           // the key, or for calls and results its type, gets to one
    ListOf<Place> unless_retyped{}; // and none of these becomes bigint
    bool certain = true;
    const Site *site = nullptr;
};

// A function or procedure of the user's.
struct Signature {
    Oid id;
    ListOf<Place> arguments, inputs, outputs;
    Place *result;
    bool has_small_integer;
};

class Flow {
public:
    Site *site = nullptr; // the code that is being read

    // All that it keeps is in the current memory context.
    Flow();

    Place *new_place(const Place &place);
    Place *column(Oid relation, AttrNumber number);
    // With those that were dropped. Empty unless the type is a named row.
    ListOf<Place> columns_of(Oid type);
    const Signature &signature(Oid function);

    void add_key(Oid relation, AttrNumber number, bool retyped);
    // Whether serial would give this name to the sequence of some key.
    bool is_usual_sequence_name(const char *name) const;

    static Value read(Place *place);
    ListOf<Value> fields_of(const Value &row);

    // The place takes on the value, with its type.
    void follow(const Value &value, Place *place);
    Place *place_for(const Value &value);
    // The same for each field of a record or a cursor.
    void fill(Place *record, ListOf<Value> row);
    // The value is converted to the place's type. `excused` places have a hazard of their own.
    void store(const Value &value, Place *place, ListOf<Place> excused = {});
    // A key would have to fit whatever `other` comes from.
    void match(const Value &key, const Value &other, bool equal);
    void note(Hazard hazard);

    // Spreads the keys, and calls `report` with each hazard that applies, and the key's column.
    template <typename Report>
    void conclude(Report report) {
        spread();
        for (Hazard *hazard : _hazards)
            if (const std::optional<const Place *> key = judge(*hazard))
                report(*hazard, *key);
    }

private:
    void link(ListOf<Place> from, ListOf<Place> Place::*links, Place *to);
    void link_value(const Value &value, Place *to);
    void spread();
    static std::optional<const Place *> judge(Hazard &hazard);

    MemoryContext _memory;
    HTAB *_columns;
    HTAB *_signatures;
    ListOf<Place> _keys;
    ListOf<Hazard> _hazards;
};

// The most digits that an ID has.
constexpr int id_digits = 19;

// What a type is made of, under any domain and array.
Oid scalar_type(Oid type, int32 *typmod = nullptr);
bool is_small_integer(Oid type);
bool is_too_small(Oid type, int32 typmod, int padding = 0);

template <typename Column>
ListOf<Column> without_dropped(ListOf<Column> columns) {
    ListOf<Column> live;
    for (Column *column : columns)
        if (OidIsValid(column->type))
            live.add(column);
    return live;
}

} // namespace snowflake::pg::trace

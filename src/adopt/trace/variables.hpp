// A function as PL/pgSQL's own compiler makes it, with a place for each of its variables.
#pragma once

#include "adopt/trace/statements.hpp"
#include "adopt/trace/words.hpp"

extern "C" {
#include "plpgsql.h"
}

namespace snowflake::pg::trace {

// A variable goes by its number among the function's datums. One may be a record's field, or the
// list of variables after an INTO.
class Variables {
public:
    // Raises the compiler's error if it has one.
    Variables(Flow &flow, const Signature &signature, const char *source);

    PLpgSQL_function &function() const { return *_state.func; }
    template <typename Kind = PLpgSQL_datum>
    Kind &datum(int number) const {
        return *reinterpret_cast<Kind *>(_state.datums[number]);
    }
    // Null for a list, and for a field that its record lacks.
    Place *place(int number) const { return _places.at(number); }

    // Those that an expression sees.
    Parameters parameters(PLpgSQL_expr &expression);
    // Whether it is a small integer and will stay one, or is a list with such a variable.
    bool is_small(int number) const;
    bool names_small_integer(const PLpgSQL_expr &expression, const char *text) const;

    void assign(int number, const Value &value);
    // As INTO does.
    void assign_row(int number, ListOf<Value> row);
    // The variable takes the value's type too, as that of a CASE statement does.
    void become(int number, const Value &value);

private:
    Place *declare(int number, const Signature &signature);
    void follow_declared_types(ListOf<Token> tokens);
    void set_place(int number, Place *place);

    Flow &_flow;
    PLpgSQL_execstate _state{}; // where PL/pgSQL's hooks in the parser look for the types
    ListOf<Place> _places{};
};

} // namespace snowflake::pg::trace

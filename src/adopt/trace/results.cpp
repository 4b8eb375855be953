// How a function's body gives its result.
#include "adopt/trace/statements.hpp"

namespace snowflake::pg::trace {
namespace {

// The places that the columns of the result go to.
ListOf<Place> result_places(Flow &flow, const Signature &signature) {
    if (!signature.outputs.empty())
        return signature.outputs;
    const ListOf<Place> columns = without_dropped(flow.columns_of(signature.result->type));
    return columns.empty() ? ListOf<Place>::of(signature.result) : columns;
}

void return_column(Flow &flow, const Value &value, Place *place, int number) {
    const char *what = psprintf("column %d", number);
    const ListOf<Place> declared = Flow::read(place).typed_by;
    // A column that stays too small is reported once, however many functions return it.
    const bool is_column = place->kind == Place::Kind::column;
    if (value.type == place->type) {
        flow.note({.kind = Hazard::Kind::result,
                   .what = what,
                   .when = is_column && !value.sources.empty() ? ListOf<Place>{} : value.typed_by,
                   .unless_retyped = declared});
        flow.note({.kind = Hazard::Kind::result,
                   .what = what,
                   .when = declared,
                   .unless_retyped = value.typed_by});
    } else if ((scalar_type(value.type) == INT8OID && is_small_integer(place->type)) ||
               (scalar_type(place->type) == INT8OID && is_small_integer(value.type))) {
        flow.note({.kind = Hazard::Kind::broken,
                   .what = psprintf("%s of its result is %s, and is declared as %s", what,
                                    format_type_be(value.type), format_type_be(place->type))});
        return;
    }
    flow.store(value, place, is_column ? ListOf<Place>{} : value.typed_by);
}

} // namespace

void Body::return_converted(ListOf<Value> row) {
    const ListOf<Place> places = result_places(flow, signature);
    for (int i = 0; i < row.size() && row.size() == places.size(); i++)
        flow.store(*row.at(i), places.at(i));
}

void Body::return_row(ListOf<Value> row) {
    const ListOf<Place> places = result_places(flow, signature);
    for (int i = 0; i < row.size() && row.size() == places.size(); i++)
        return_column(flow, *row.at(i), places.at(i), i + 1);
}

void Body::return_value(const Value &value) {
    if (!type_is_rowtype(signature.result->type))
        flow.store(value, signature.result);
    else if (value.type != signature.result->type)
        return_row(without_dropped(flow.fields_of(value)));
}

} // namespace snowflake::pg::trace

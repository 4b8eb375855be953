#include "adopt/trace/assignments.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg::trace {
namespace {

ListOf<Value> live_fields(Body &body, const Value &row) {
    ListOf<Value> live;
    for (Value *field : body.flow.fields_of(row))
        if (OidIsValid(field->type))
            live.add(field);
    return live;
}

bool is_row(const Target &target) {
    return target.place != nullptr && type_is_rowtype(target.place->type);
}

void fill_row(Body &body, const Target &target, ListOf<Value> row) {
    if (target.place->type == RECORDOID && target.variable != nullptr)
        body.define_fields(*target.variable, row);
    const ListOf<Place> columns = without_dropped(body.flow.columns_of(target.place->type));
    for (int i = 0; i < std::min(row.size(), columns.size()); i++)
        body.flow.store(*row.at(i), columns.at(i));
}

Target field_of(Body &body, const Variable &row, const char *name) {
    if (Variable *field = row.field(name))
        return {field, field->place};
    for (Place *column : without_dropped(body.flow.columns_of(row.place->type))) {
        if (strcmp(column->name, name) != 0)
            continue;
        if (column->is_key() && strcmp(row.place->name, "new") == 0)
            body.flow.note({.kind = Hazard::Kind::assigned, .place = column});
        return {nullptr, column};
    }
    return {};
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

Target take_target(Body &body, Tokens &tokens) {
    Target target;
    for (bool first = true; !tokens.empty(); first = false) {
        const char *name = tokens[0].value;
        tokens = tokens.subspan(1);
        if (name[0] == '$' && first)
            target.place = body.numbered.at(atoi(name + 1) - 1);
        else if (target.variable != nullptr)
            target = field_of(body, *target.variable, name);
        else if (Variable *variable = target.place == nullptr ? body.find(name) : nullptr)
            target = {variable, variable->place}; // any name before it was a label
        else
            target = {};
        while (accept(tokens, {"["}))
            take_through(tokens, {"]"});
        if (!accept(tokens, {"."}))
            break;
    }
    return target;
}

ListOf<Target> take_targets(Body &body, Tokens &tokens) {
    ListOf<Target> targets;
    do
        targets.add(allocate(take_target(body, tokens)));
    while (accept(tokens, {","}));
    return targets;
}

void assign(Body &body, const Target &target, const Value &value) {
    if (is_row(target))
        fill_row(body, target, live_fields(body, value));
    else if (target.place != nullptr)
        body.flow.store(value, target.place);
}

void assign_row(Body &body, ListOf<Target> targets, ListOf<Value> row) {
    if (targets.size() == 1 && is_row(*targets.at(0))) {
        fill_row(body, *targets.at(0), row);
        return;
    }
    for (int i = 0; i < targets.size(); i++)
        assign(body, *targets.at(i), i < row.size() ? *row.at(i) : Value{});
}

void return_value(Body &body, const Value &value) {
    const Oid type = body.signature.result->type;
    if (!type_is_rowtype(type))
        body.flow.store(value, body.signature.result);
    else if (value.type != type)
        return_row(body, live_fields(body, value));
}

void return_row(Body &body, ListOf<Value> row) {
    const ListOf<Place> places = body.result_places();
    for (int i = 0; i < row.size() && row.size() == places.size(); i++)
        return_column(body.flow, *row.at(i), places.at(i), i + 1);
}

} // namespace snowflake::pg::trace

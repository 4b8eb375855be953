#include "adopt/trace/calls.hpp"

#include "pg/base/compat.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/namespace.h"
#include "parser/parse_func.h"
#include "parser/parse_oper.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::trace {
namespace {

using Types = std::array<Oid, FUNC_MAX_ARGS>;

bool is_operator(const Call &call) {
    return IsA(call.node, OpExpr) || IsA(call.node, DistinctExpr) || IsA(call.node, NullIfExpr) ||
           IsA(call.node, ScalarArrayOpExpr);
}

// Resolving: would the call still find a function, if an argument were bigint?

Oid type_as_written(const Call &call, Node *argument) {
    if (IsA(argument, NamedArgExpr))
        argument = as_node(castNode(NamedArgExpr, argument)->arg);
    const Node *bare = strip_implicit_coercions(argument);
    const Oid type = exprType(bare);
    const bool is_string = IsA(bare, Const) && type != INT4OID && type != INT8OID &&
                           type != NUMERICOID && type != BOOLOID;
    return is_string && !call.stored ? UNKNOWNOID : type;
}

Oid widened(Oid type) {
    return type_is_array(type) ? INT8ARRAYOID : INT8OID;
}

List *argument_names(const Call &call) {
    List *names = NIL;
    for (Node *argument : call.arguments)
        if (IsA(argument, NamedArgExpr))
            names = lappend(names, castNode(NamedArgExpr, argument)->name);
    return names;
}

List *name_of(const Call &call, char *name) {
    List *parts = lappend(NIL, makeString(name));
    if (!is_operator(call) && !FunctionIsVisible(call.id))
        parts = lcons(makeString(get_namespace_name(get_func_namespace(call.id))), parts);
    return parts;
}

Oid resolve(const Call &call, List *name, Types types) {
    const int count = call.arguments.size();
    if (is_operator(call)) {
        if (count != 2 || !OperatorIsVisible(call.id))
            return call.id;
        Operator found = oper(nullptr, name, types[0], types[1], true, -1);
        if (found == nullptr)
            return InvalidOid;
        const Oid id = oprid(found);
        ReleaseSysCache(found);
        return id;
    }
    const bool packed =
        IsA(call.node, FuncExpr) && reinterpret_cast<const FuncExpr *>(call.node)->funcvariadic;
    return compat::resolve_function(name, argument_names(call), count, types.data(), !packed);
}

const char *describe(const Call &call, List *name, const Types &types) {
    if (is_operator(call))
        return psprintf("operator %s %s %s", format_type_be(types[0]), NameListToString(name),
                        format_type_be(types[1]));
    return psprintf("function %s", func_signature_string(name, call.arguments.size(),
                                                         argument_names(call), types.data()));
}

// Returns the function that will be called if there is one, and otherwise the present one.
Oid check_resolution(Flow &flow, const Call &call, char *bare_name) {
    Types now{};
    Types all_wide{};
    Types keys_wide{}; // for the message: what is known to change, before the keys are spread
    ListOf<Value> changing;
    for (int i = 0; i < call.arguments.size(); i++) {
        all_wide.at(i) = now.at(i) = type_as_written(call, call.arguments.at(i));
        if (!call.values.at(i)->typed_by.empty() && widened(now.at(i)) != now.at(i)) {
            all_wide.at(i) = widened(now.at(i));
            changing.add(call.values.at(i));
        }
        const Place *first = call.values.at(i)->typed_by.at(0);
        keys_wide.at(i) = first != nullptr && first->is_key() ? all_wide.at(i) : now.at(i);
    }
    if (changing.empty() || IsA(call.node, ScalarArrayOpExpr))
        return call.id;

    List *name = name_of(call, bare_name);
    if (!OidIsValid(resolve(call, name, now)))
        return call.id; // it was written in some way that the tree does not show
    const Oid if_all_change = resolve(call, name, all_wide);
    for (int i = 0; i < call.arguments.size(); i++) {
        Types types = now;
        types.at(i) = all_wide.at(i);
        if (types == now || OidIsValid(resolve(call, name, types)))
            continue;
        // As with two arrays, which must have one type.
        Value others;
        for (const Value *other : changing)
            if (other != call.values.at(i) && OidIsValid(if_all_change))
                others.merge(*other);
        types = keys_wide;
        types.at(i) = all_wide.at(i);
        flow.note({.kind = Hazard::Kind::call,
                   .what = describe(call, name, types),
                   .when = call.values.at(i)->typed_by,
                   .unless_retyped = others.typed_by});
    }
    return OidIsValid(if_all_change) ? if_all_change : call.id;
}

// What the result is made from.

Value call_users_function(Flow &flow, const Call &call, Oid function) {
    const Signature &signature = flow.signature(function);
    for (int i = 0; i < call.arguments.size(); i++) {
        Place *input = signature.inputs.at(i);
        if (Node *argument = call.arguments.at(i); IsA(argument, NamedArgExpr))
            input = named(signature.inputs, castNode(NamedArgExpr, argument)->name);
        if (input != nullptr)
            flow.store(*call.values.at(i), input, call.values.at(i)->typed_by);
    }
    if (signature.outputs.size() <= 1)
        return Flow::read(signature.outputs.empty() ? signature.result : signature.outputs.at(0));
    Value row;
    for (Place *output : signature.outputs)
        row.fields.add(allocate(Flow::read(output)));
    return row;
}

Value any_of(const Call &call, int count = FUNC_MAX_ARGS) {
    Value result;
    for (int i = 0; i < std::min(count, call.values.size()); i++)
        result.merge(*call.values.at(i));
    const Oid type = scalar_type(exprType(call.node));
    if (!is_small_integer(type) && type != scalar_type(call.values.at(0)->type))
        result.typed_by = {};
    return result;
}

Value joined_text(const Call &call, const char *name) {
    Value result = any_of(call);
    result.typed_by = {};
    for (const Value *argument : call.values)
        if (argument->literal != nullptr && !is_among(name, {"format"}))
            result.padding += static_cast<int>(strlen(argument->literal));
    return result;
}

// How many characters a function keeps of its first argument, or 0 if that is not known.
int characters_kept(const Call &call, const char *name) {
    const Value *limit = call.values.at(is_among(name, {"substr", "substring"}) ? 2 : 1);
    if (limit == nullptr || limit->literal == nullptr)
        return 0;
    if (is_among(name, {"to_char"}))
        return static_cast<int>(std::ranges::count_if(std::string_view(limit->literal),
                                                      [](char c) { return c == '0' || c == '9'; }));
    const bool cuts = is_among(name, {"lpad", "rpad", "left", "right", "substr", "substring"});
    return cuts && limit->type == INT4OID ? atoi(limit->literal) : 0;
}

// What pg_get_serial_sequence is asked about, currval is too.
Value ask_sequence(Flow &flow, const Call &call) {
    const char *name = call.values.empty() ? "lastval" : call.values.at(0)->literal;
    if (name != nullptr)
        flow.note({.kind = Hazard::Kind::asks, .what = name});
    else
        flow.site->is_vague = true;
    return {.literal = call.id == F_PG_GET_SERIAL_SEQUENCE ? name : nullptr};
}

Value call_builtin(Flow &flow, const Call &call, const char *name) {
    const Value &first = *call.values.at(0);
    if (const int kept = characters_kept(call, name);
        kept > 0 && kept < id_digits + first.padding) {
        flow.note({.kind = Hazard::Kind::cut,
                   .what = psprintf("%s keeps only %d", name, kept),
                   .when = first.sources});
        return {};
    }
    if (is_among(name, {"min", "max", "abs", "any_value", "first_value", "last_value", "nth_value",
                        "lag", "lead", "array_agg", "unnest", "array_remove", "trim_array", "lpad",
                        "rpad", "to_char", "btrim", "lower", "upper"}))
        return any_of(call, 1);
    if (is_among(name, {"array_append", "array_prepend", "array_cat", "array_replace"}))
        return any_of(call);
    if (is_among(name, {"concat", "concat_ws", "format"}))
        return joined_text(call, name);
    return {};
}

Value apply_operator(Flow &flow, const Call &call, const char *name) {
    const Value &left = *call.values.at(0);
    const Value &right = *call.values.at(call.values.size() - 1);
    const bool equal = is_among(name, {"=", "<>", "@>", "<@", "&&"});
    if (equal || is_among(name, {"<", "<=", ">", ">="})) {
        flow.match(left, right, equal);
        flow.match(right, left, equal);
        return IsA(call.node, NullIfExpr) ? left : Value{};
    }
    if (is_among(name, {"||"}))
        return type_is_array(exprType(call.node)) ? any_of(call) : joined_text(call, name);

    // A remainder is small, but its type follows the key's all the same.
    Value result = any_of(call);
    result.computed = true;
    if (is_among(name, {"/"}) && right.literal != nullptr)
        result.sources = left.sources;
    else if (!is_among(name, {"+", "-", "*", "|", "#", "<<"}))
        result.sources = {};
    return result;
}

} // namespace

Value read_call(Flow &flow, const Call &call) {
    char *name = is_operator(call) ? get_opname(call.id) : get_func_name(call.id);
    if (name == nullptr)
        return {};
    const Oid id = check_resolution(flow, call, name);
    if (is_operator(call))
        return apply_operator(flow, call, name);
    if (id == F_LASTVAL || id == F_CURRVAL || id == F_PG_GET_SERIAL_SEQUENCE)
        return ask_sequence(flow, call);
    if (id >= FirstNormalObjectId)
        return call_users_function(flow, call, id);
    return call.values.empty() ? Value{} : call_builtin(flow, call, name);
}

} // namespace snowflake::pg::trace

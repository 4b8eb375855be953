#include "adopt/trace/statements.hpp"

#include "adopt/trace/attempt.hpp"
#include "adopt/trace/queries.hpp"
#include "adopt/trace/words.hpp"

extern "C" {
#include "executor/functions.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parse_target.h"
#include "parser/parse_type.h"
}

namespace snowflake::pg::trace {
namespace {

// Changes a raw tree, so that analyzing it runs no user's code and loses no cast.
//
// The analyzer reads a literal with its type's input function. For an array, a row or a range, that
// runs the CHECKs of any domain inside, which are another user's code. So those become NULL.
// It plans the CHECKs of a domain that an SQL/JSON function returns, so that becomes its base type.
//
// It also drops a cast to the type that a value has already, though id::integer is just what we
// look for. So x::t becomes GREATEST(x::t)::t, which means the same and leaves a node behind.
void prepare(Node *node) {
    if (IsA(node, A_Const)) {
        const char *text = name_in(as_node(&castNode(A_Const, node)->val));
        if (text != nullptr && strspn(text + strspn(text, " \t\n\r\v\f"), "{([") > 0)
            make_null(*castNode(A_Const, node));
    } else if (TypeName *type = json_result_type(node)) {
        *type = *makeTypeNameFromOid(getBaseType(typenameTypeId(nullptr, type)), -1);
    } else if (IsA(node, ResTarget)) {
        ResTarget *target = castNode(ResTarget, node);
        if (target->name == nullptr && target->val != nullptr &&
            (IsA(target->val, TypeCast) || IsA(target->val, CaseExpr)))
            target->name = FigureColname(target->val);
    }
    for_children(Tree::raw, node, prepare);
    if (IsA(node, TypeCast) && !IsA(castNode(TypeCast, node)->arg, A_Const)) {
        TypeCast *cast = castNode(TypeCast, node);
        MinMaxExpr *mark = makeNode(MinMaxExpr);
        mark->op = IS_GREATEST;
        mark->args = lappend(NIL, allocate(*cast));
        mark->location = -1;
        cast->arg = as_node(mark);
    }
}

// Whether the name at this place in the text is meant as a sequence's.
bool names_sequence(const Flow &flow, Node *node, int location) {
    if (IsA(node, RangeVar) && exprLocation(node) == location)
        return flow.is_usual_sequence_name(castNode(RangeVar, node)->relname);
    if (IsA(node, FuncCall)) {
        const FuncCall *call = castNode(FuncCall, node);
        const char *name = name_in(as_node(llast(call->funcname)));
        if (is_among(name, {"nextval", "currval", "setval"}) &&
            exprLocation(as_node(call->args)) == location)
            return true;
    }
    bool found = false;
    for_children(Tree::raw, node,
                 [&](Node *child) { found = found || names_sequence(flow, child, location); });
    return found;
}

// An error counts characters from 1, and a tree counts bytes from 0.
int location_of(const ErrorData &error, const char *text) {
    return pg_mbcharcliplen(text, static_cast<int>(strlen(text)), error.cursorpos - 1);
}

// Such an error has no field for the types, but no translation changes their names.
bool is_about_bigint(const ErrorData &error) {
    const int code = error.sqlerrcode;
    return (code == ERRCODE_UNDEFINED_FUNCTION || code == ERRCODE_AMBIGUOUS_FUNCTION ||
            code == ERRCODE_DATATYPE_MISMATCH || code == ERRCODE_CANNOT_COERCE) &&
           strstr(error.message, "bigint") != nullptr;
}

} // namespace

Parameters Parameters::numbered(ListOf<Place> places, char *function) {
    auto *info = allocate(SQLFunctionParseInfo{
        .fname = function != nullptr ? function : pstrdup(""),
        .nargs = places.size(),
        .argtypes = static_cast<Oid *>(palloc(places.size() * sizeof(Oid))),
        .argnames = static_cast<char **>(palloc(places.size() * sizeof(char *))),
        .collation = InvalidOid});
    for (int i = 0; i < places.size(); i++) {
        info->argtypes[i] = places.at(i)->type;
        info->argnames[i] = function != nullptr ? pstrdup(places.at(i)->name) : nullptr;
    }
    return {reinterpret_cast<ParserSetupHook>(sql_fn_parser_setup), info, places};
}

std::optional<ListOf<Value>> Body::analyze(RawStmt *raw, const char *text,
                                           const Parameters &parameters) {
    makes_relations |= IsA(raw->stmt, CreateStmt) || IsA(raw->stmt, CreateTableAsStmt) ||
                       IsA(raw->stmt, CreateSeqStmt);
    if (IsA(raw->stmt, CreateTableAsStmt))
        raw->stmt = castNode(CreateTableAsStmt, raw->stmt)->query;
    if (IsA(raw->stmt, PLAssignStmt))
        raw->stmt = as_node(castNode(PLAssignStmt, raw->stmt)->val);
    const bool is_call = IsA(raw->stmt, CallStmt);
    ListOf<Value> row;
    if (!is_call && !is_query(raw->stmt))
        return row;

    Node *tree = is_call ? as_node(castNode(CallStmt, raw->stmt)->funccall) : raw->stmt;
    const ErrorData *error = attempt([&] {
        prepare(tree);
        ParseState *state = make_parsestate(nullptr);
        state->p_sourcetext = text;
        state->p_queryEnv = transition_tables;
        parameters.setup(state, parameters.argument);
        row = Scope(flow, parameters.places, false).read_query(*transformTopLevelStmt(state, raw));
    });
    if (error == nullptr)
        return row;

    const bool lacks_sequence = error->sqlerrcode == ERRCODE_UNDEFINED_TABLE && !makes_relations &&
                                names_sequence(flow, tree, location_of(*error, text));
    if (!lacks_sequence && !is_about_bigint(*error))
        return std::nullopt;
    flow.note({.kind = Hazard::Kind::broken, .what = error->message});
    return row;
}

std::optional<ListOf<Value>> Body::analyze(const char *text, RawParseMode mode,
                                           const Parameters &parameters) {
    ListOf<RawStmt> statements;
    bool understood = attempt([&] { statements = {raw_parser(text, mode)}; }) == nullptr;
    std::optional<ListOf<Value>> row = ListOf<Value>{};
    for (RawStmt *raw : statements) {
        row = analyze(raw, text, parameters);
        understood = understood && row;
    }
    return understood ? row : std::nullopt;
}

void Body::read_sql(const char *source) {
    const Parameters inputs = Parameters::numbered(signature.inputs, get_func_name(signature.id));
    std::optional<ListOf<Value>> row;
    for (RawStmt *raw : ListOf<RawStmt>{raw_parser(source, RAW_PARSE_DEFAULT)}) {
        const char *rest = source + raw->stmt_location;
        row = analyze(raw, source, inputs);
        if (!row)
            note_unread(flow,
                        without_comments(raw->stmt_len > 0 ? pnstrdup(rest, raw->stmt_len) : rest),
                        makes_relations || signature.has_small_integer);
    }
    return_converted(row.value_or(ListOf<Value>{}));
}

} // namespace snowflake::pg::trace

#include "adopt/trace/statements.hpp"

#include "adopt/trace/attempt.hpp"
#include "adopt/trace/queries.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "parser/analyze.h"
#include "parser/parse_func.h"
#include "parser/parse_target.h"
#include "parser/parser.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg::trace {
namespace {

// The parser reads a literal with its type's input function. For an array, a row or a range, that
// runs the CHECKs of any domain inside, which are another user's code. So those become NULL.
char *without_compound_literals(Tokens statement) {
    auto *copy = static_cast<Token *>(palloc(statement.size_bytes()));
    std::ranges::transform(statement, copy, [](Token token) {
        if (token.kind != Token::Kind::string)
            return token;
        const char *content = token.value + strspn(token.value, " \t\n\r\v\f");
        if (strspn(content, "{([") > 0 || pg_strncasecmp(token.spelling, "u&", 2) == 0)
            token.spelling = "NULL";
        return token;
    });
    return spell({copy, statement.size()});
}

// The parser drops a cast to the type that a value has already, though id::integer is just what
// we look for. So x::t becomes GREATEST(x::t)::t, which means the same and leaves a node behind.
void mark_casts(Node *node) {
    if (IsA(node, ResTarget)) {
        ResTarget *target = castNode(ResTarget, node);
        if (target->name == nullptr && target->val != nullptr &&
            (IsA(target->val, TypeCast) || IsA(target->val, CaseExpr)))
            target->name = FigureColname(target->val);
    }
    for_children(Tree::raw, node, mark_casts);
    if (IsA(node, TypeCast)) {
        TypeCast *cast = castNode(TypeCast, node);
        MinMaxExpr *mark = makeNode(MinMaxExpr);
        mark->op = IS_GREATEST;
        mark->args = lappend(NIL, allocate(*cast));
        mark->location = -1;
        cast->arg = reinterpret_cast<Node *>(mark);
    }
}

// Gives the parser a Param for each variable that a statement names.
struct Binder {
    const Body &body;
    ListOf<Place> parameters{};

    static Binder &of(ParseState *state) { return *static_cast<Binder *>(state->p_ref_hook_state); }

    Node *bind(Place *place) {
        parameters.add(place);
        Param *parameter = makeNode(Param);
        parameter->paramkind = PARAM_EXTERN;
        parameter->paramid = parameters.size();
        parameter->paramtype = place->type;
        parameter->paramtypmod = place->typmod;
        parameter->paramcollid = get_typcollation(place->type);
        parameter->location = -1;
        return reinterpret_cast<Node *>(parameter);
    }

    Node *bind(const Variable &variable) {
        if (variable.place->type != RECORDOID || variable.fields.empty())
            return bind(variable.place);
        RowExpr *row = makeNode(RowExpr);
        row->row_typeid = RECORDOID;
        row->row_format = COERCE_IMPLICIT_CAST;
        row->location = -1;
        for (const Variable *field : variable.fields) {
            row->args = lappend(row->args, bind(field->place));
            row->colnames = lappend(row->colnames, makeString(pstrdup(field->name)));
        }
        return reinterpret_cast<Node *>(row);
    }

    Node *bind(ParseState *state, ListOf<Node> names) {
        const auto name_at = [&](int i) -> const char * { return name_in(names.at(i)); };
        int next = 0;
        for (const char *label : body.labels)
            if (name_at(1) != nullptr && strcmp(label, name_at(0)) == 0 && body.find(name_at(1)))
                next = 1;
        const Variable *variable = name_at(next) != nullptr ? body.find(name_at(next)) : nullptr;
        if (variable == nullptr || ++next == names.size())
            return variable != nullptr ? bind(*variable) : nullptr;

        if (!type_is_rowtype(variable->place->type) || next + 1 < names.size())
            return nullptr;
        if (name_at(next) == nullptr) // a star
            return bind(*variable);
        if (variable->place->type == RECORDOID) {
            const Variable *field = variable->field(name_at(next));
            return field != nullptr ? bind(*field) : nullptr;
        }
        return ParseFuncOrColumn(state, lappend(NIL, names.at(next)), lappend(NIL, bind(*variable)),
                                 state->p_last_srf, nullptr, false, -1);
    }

    ParseState *new_state(const char *text) {
        ParseState *state = make_parsestate(nullptr);
        state->p_sourcetext = text;
        state->p_queryEnv = body.transition_tables;
        state->p_ref_hook_state = this;
        if (body.variables_hide_columns)
            state->p_pre_columnref_hook = [](ParseState *at, ColumnRef *name) {
                return of(at).bind(at, {name->fields});
            };
        state->p_post_columnref_hook = [](ParseState *at, ColumnRef *name, Node *column) {
            return column == nullptr ? of(at).bind(at, {name->fields}) : nullptr;
        };
        state->p_paramref_hook = [](ParseState *at, ParamRef *reference) {
            Place *place = of(at).body.numbered.at(reference->number - 1);
            return place != nullptr ? of(at).bind(place) : nullptr;
        };
        return state;
    }
};

ListOf<Value> read_statement(Body &body, RawStmt *raw, const char *text) {
    if (IsA(raw->stmt, CreateStmt) || IsA(raw->stmt, CreateTableAsStmt))
        body.makes_tables = true;
    if (IsA(raw->stmt, CreateTableAsStmt))
        raw->stmt = castNode(CreateTableAsStmt, raw->stmt)->query;

    if (IsA(raw->stmt, CallStmt))
        mark_casts(reinterpret_cast<Node *>(castNode(CallStmt, raw->stmt)->funccall));
    else if (is_query(raw->stmt))
        mark_casts(raw->stmt);
    else
        return {};

    Binder binder{body};
    const Query *query = transformTopLevelStmt(binder.new_state(text), raw);
    return Scope(body.flow, binder.parameters, false).read_query(*query);
}

// The names of types and sequences are the same in every language of the messages.
bool may_come_from_adoption(const ErrorData &error) {
    if (error.sqlerrcode == ERRCODE_UNDEFINED_TABLE)
        return strstr(error.message, "_seq") != nullptr;
    return (error.sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ||
            error.sqlerrcode == ERRCODE_AMBIGUOUS_FUNCTION) &&
           strstr(error.message, "bigint") != nullptr;
}

bool mentions_small_type(const Body &body, Tokens statement) {
    return std::ranges::any_of(statement, [&](const Token &token) {
        const Place *place = nullptr;
        if (token.kind == Token::Kind::other && token.value[0] == '$')
            place = body.numbered.at(atoi(token.value + 1) - 1);
        else if (const Variable *variable = body.find(token.value))
            place = variable->place;
        return place != nullptr && !place->follows_query && is_small_integer(place->type);
    });
}

} // namespace

Variable *Variable::field(const char *wanted) const {
    for (Variable *each : fields)
        if (strcmp(each->name, wanted) == 0)
            return each;
    return nullptr;
}

Variable *Body::declare(const char *name, Oid type, int32 typmod) {
    Place *place = flow.new_place({.kind = Place::Kind::variable,
                                   .type = type,
                                   .typmod = typmod,
                                   .name = name,
                                   .only_constants = true});
    variables.add(allocate(Variable{name, place}));
    return variables.at(variables.size() - 1);
}

// Blocks are not told apart: the latest declaration of a name counts.
Variable *Body::find(const char *name) const {
    for (int i = variables.size() - 1; i >= 0; i--)
        if (strcmp(variables.at(i)->name, name) == 0)
            return variables.at(i);
    return nullptr;
}

void Body::define_fields(Variable &record, ListOf<Value> row) {
    record.fields = {};
    for (const Value *value : row) {
        if (!OidIsValid(value->type))
            continue;
        const char *name = value->name != nullptr ? value->name : "?column?";
        Place *place = flow.new_place({.kind = Place::Kind::variable,
                                       .type = value->type,
                                       .typmod = value->typmod,
                                       .name = name,
                                       .follows_query = true});
        flow.follow(*value, place);
        record.fields.add(allocate(Variable{name, place}));
    }
}

std::optional<ListOf<Value>> Body::analyze(const char *prefix, Tokens statement, Tokens whole) {
    const char *text = psprintf("%s %s", prefix, without_compound_literals(statement));
    ListOf<Value> result;
    const ErrorData *error = attempt([&] {
        for (RawStmt *raw : ListOf<RawStmt>{raw_parser(text, RAW_PARSE_DEFAULT)})
            result = read_statement(*this, raw, text);
    });
    if (error == nullptr)
        return result;

    if (may_come_from_adoption(*error))
        flow.note({.kind = Hazard::Kind::broken, .what = error->message});
    else
        give_up(whole);
    return std::nullopt;
}

// Such a statement is judged by its words. The types of its variables are among them.
void Body::give_up(Tokens statement) {
    const bool small = makes_tables || mentions_small_type(*this, statement);
    flow.note({.kind = Hazard::Kind::unread,
               .what = psprintf("%s%s", spell(statement), small ? "integer" : "")});
}

ListOf<Place> Body::result_places() const {
    if (!signature.outputs.empty())
        return signature.outputs;
    const ListOf<Place> columns = without_dropped(flow.columns_of(signature.result->type));
    return columns.empty() ? ListOf<Place>::of(signature.result) : columns;
}

void Body::return_converted(ListOf<Value> row) {
    const ListOf<Place> places = result_places();
    for (int i = 0; i < row.size() && row.size() == places.size(); i++)
        flow.store(*row.at(i), places.at(i));
}

void read_sql(Body &body, Tokens source) {
    std::optional<ListOf<Value>> result;
    while (!source.empty())
        if (const Tokens statement = take_through(source, {";"}); !statement.empty())
            result = body.analyze("", statement, statement);
    if (result)
        body.return_converted(*result);
}

} // namespace snowflake::pg::trace

#include "adopt/trace/variables.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "utils/memutils.h"
}

namespace snowflake::pg::trace {
namespace {

// We need two of PL/pgSQL's functions, and every version exports them.
template <typename Function>
Function *from_plpgsql(const char *name) {
    return reinterpret_cast<Function *>(
        load_external_function("$libdir/plpgsql", name, true, nullptr));
}

// Frees a compiled function's tree, and leaves its entry in PL/pgSQL's cache empty and out of date.
void discard(void *compiled) {
    auto *function = static_cast<PLpgSQL_function *>(compiled);
    MemoryContextDelete(function->fn_cxt);
    function->fn_cxt = nullptr;
    function->action = nullptr;
    function->ndatums = 0;
#if PG_VERSION_NUM >= 180000
    function->cfunc.fn_xmin = InvalidTransactionId;
#else
    function->fn_xmin = InvalidTransactionId;
#endif
}

// The result is ours alone, and lasts as long as the current memory context.
PLpgSQL_function *compile(const Signature &signature) {
    static auto *const compiler = from_plpgsql<decltype(plpgsql_compile)>("plpgsql_compile");
    FmgrInfo info{};
    info.fn_oid = signature.id;
    info.fn_mcxt = CurrentMemoryContext;
    FunctionCallInfoBaseData call{};
    call.flinfo = &info;
    // The cache has an entry for each collation that a function is called with. This number is no
    // collation's, so no real call gets our entry, and we get none that a call has left.
    call.fncollation = CollationRelationId;

    TriggerData *trigger = makeNode(TriggerData);
    trigger->tg_trigger = allocate(Trigger{});
    if (signature.result->type == TRIGGEROID)
        call.context = as_node(trigger);
    else if (signature.result->type == EVENT_TRIGGEROID)
        call.context = as_node(makeNode(EventTriggerData));
    // Only when it validates does the compiler do without the real types of the arguments.
    bool validates = false;
    for (const Place *input : signature.inputs)
        validates = validates || IsPolymorphicType(input->type);

    auto *cleanup = allocate(MemoryContextCallback{discard, nullptr, nullptr});
    cleanup->arg = compiler(&call, validates);
    MemoryContextRegisterResetCallback(CurrentMemoryContext, cleanup);
    return static_cast<PLpgSQL_function *>(cleanup->arg);
}

ExpandedRecordHeader *empty_record(ListOf<Place> fields) {
    List *names = NIL;
    List *types = NIL;
    List *typmods = NIL;
    List *collations = NIL;
    for (const Place *field : fields) {
        names = lappend(names, makeString(pstrdup(field->name)));
        types = lappend_oid(types, field->type);
        typmods = lappend_int(typmods, field->typmod);
        collations = lappend_oid(collations, get_typcollation(field->type));
    }
    return make_expanded_record_from_tupdesc(BuildDescFromLists(names, types, typmods, collations),
                                             CurrentMemoryContext);
}

} // namespace

Variables::Variables(Flow &flow, const Signature &signature, const char *source) : _flow(flow) {
    PLpgSQL_function *function = compile(signature);
    _state.func = function;
    _state.datums = function->datums;
    _state.ndatums = function->ndatums;
    _state.datum_context = CurrentMemoryContext;
    function->cur_estate = &_state;
    // The application may run with a setting that allows a name to be both.
    if (function->resolve_option == PLPGSQL_RESOLVE_ERROR)
        function->resolve_option = PLPGSQL_RESOLVE_COLUMN;

    for (int number = 0; number < _state.ndatums; number++)
        _places.add(nullptr);
    for (int number = 0; number < _state.ndatums; number++)
        if (Place *place = declare(number, signature))
            set_place(number, place);
    const ListOf<Token> tokens = tokens_of(source);
    follow_declared_types(tokens);
    for (const Token *token : tokens)
        flow.site->chooses |=
            is_among(token->name, {"tg_table_name", "tg_relname", "tg_relid", "tg_argv"});
}

Place *Variables::declare(int number, const Signature &signature) {
    const PLpgSQL_datum_type kind = datum(number).dtype;
    if (kind == PLPGSQL_DTYPE_ROW || kind == PLPGSQL_DTYPE_RECFIELD)
        return nullptr;
    if (Place *argument = signature.arguments.at(number))
        return argument;

    Place place{.kind = Place::Kind::variable,
                .type = InvalidOid,
                .name = datum<PLpgSQL_variable>(number).refname,
                .only_constants = true};
    if (kind != PLPGSQL_DTYPE_REC) {
        const PLpgSQL_var &variable = datum<PLpgSQL_var>(number);
        place.type = variable.datatype->typoid;
        place.typmod = variable.datatype->atttypmod;
    } else if (function().fn_is_trigger == PLPGSQL_DML_TRIGGER &&
               (number == function().new_varno || number == function().old_varno)) {
        place.type = datum<PLpgSQL_rec>(number).rectypeid = get_rel_type_id(_flow.site->host);
    } else {
        place.type = datum<PLpgSQL_rec>(number).rectypeid;
    }
    return _flow.new_place(place);
}

// Tells the parser of the place's type too, and finds the places of a record's fields.
void Variables::set_place(int number, Place *place) {
    _places.set(number, place);
    if (datum(number).dtype != PLPGSQL_DTYPE_REC) {
        PLpgSQL_type &type = *datum<PLpgSQL_var>(number).datatype;
        type.typoid = place->type;
        type.atttypmod = place->typmod;
        type.collation = get_typcollation(place->type);
        return;
    }
    auto &record = datum<PLpgSQL_rec>(number);
    ListOf<Place> fields = without_dropped(_flow.columns_of(place->type));
    if (place->type == RECORDOID) {
        fields = place->fields;
        record.erh = fields.empty() ? nullptr : empty_record(fields);
    } else {
        record.erh = make_expanded_record_from_typeid(place->type, -1, CurrentMemoryContext);
    }
    for (int each = record.firstfield; each >= 0; each = datum<PLpgSQL_recfield>(each).nextfield)
        _places.set(each, named(fields, datum<PLpgSQL_recfield>(each).fieldname));
}

// A variable that is declared with %TYPE will be widened with its column. The compiler keeps the
// type alone, so the column's name has to come from the text.
void Variables::follow_declared_types(ListOf<Token> tokens) {
    const auto is = [&](int i, const char *name) {
        return tokens.at(i) != nullptr && strcmp(tokens.at(i)->name, name) == 0;
    };
    for (int end = 0; end < tokens.size(); end++) {
        if (!is(end, "%") || !is(end + 1, "type"))
            continue;
        int start = end - 1;
        List *relation = NIL;
        for (; start >= 2 && is(start - 1, "."); start -= 2)
            relation = lcons(makeString(pstrdup(tokens.at(start - 2)->name)), relation);
        const Token *declared = tokens.at(start - (is(start - 1, "constant") ? 2 : 1));
        if (declared == nullptr || list_length(relation) > 2)
            continue;

        const Oid table = relation == NIL
                              ? InvalidOid
                              : RangeVarGetRelid(makeRangeVarFromNameList(relation), NoLock, true);
        Place *model = named(_flow.columns_of(get_rel_type_id(table)), tokens.at(end - 1)->name);
        if (model == nullptr)
            model = named(_places, tokens.at(end - 1)->name);
        for (int number = 0; model != nullptr && number < _state.ndatums; number++)
            if (datum(number).dtype == PLPGSQL_DTYPE_VAR &&
                datum<PLpgSQL_var>(number).lineno == declared->line &&
                strcmp(place(number)->name, declared->name) == 0) {
                const Value type{.typed_by = Flow::read(model).typed_by, .constant = true};
                place(number)->follows_query = !type.typed_by.empty();
                _flow.follow(type, place(number));
            }
    }
}

Parameters Variables::parameters(PLpgSQL_expr &expression) {
    static auto *const setup = from_plpgsql<void(ParseState *, void *)>("plpgsql_parser_setup");
    expression.func = &function();
    return {setup, &expression, _places};
}

bool Variables::is_small(int number) const {
    if (datum(number).dtype == PLPGSQL_DTYPE_ROW) {
        const auto &list = datum<PLpgSQL_row>(number);
        return std::ranges::any_of(std::span(list.varnos, list.nfields),
                                   [&](int each) { return is_small(each); });
    }
    const Place *variable = place(number);
    return variable != nullptr && Flow::read(place(number)).typed_by.empty() &&
           is_small_integer(variable->type);
}

bool Variables::names_small_integer(const PLpgSQL_expr &expression, const char *text) const {
    const ListOf<Token> tokens = tokens_of(text);
    for (const PLpgSQL_nsitem *item = expression.ns; item != nullptr; item = item->prev)
        if (item->itemtype == PLPGSQL_NSTYPE_VAR && is_small(item->itemno) &&
            named(tokens, item->name) != nullptr)
            return true;
    return false;
}

void Variables::assign(int number, const Value &value) {
    Place *target = place(number);
    if (datum(number).dtype == PLPGSQL_DTYPE_ROW || (target && type_is_rowtype(target->type)))
        return assign_row(number, without_dropped(_flow.fields_of(value)));
    if (target == nullptr)
        return;
    if (target->is_key() && function().fn_is_trigger == PLPGSQL_DML_TRIGGER &&
        datum<PLpgSQL_recfield>(number).recparentno == function().new_varno)
        _flow.note({.kind = Hazard::Kind::assigned, .place = target});
    _flow.store(value, target);
}

void Variables::assign_row(int number, ListOf<Value> row) {
    if (datum(number).dtype == PLPGSQL_DTYPE_ROW) {
        const auto &list = datum<PLpgSQL_row>(number);
        for (int i = 0; i < list.nfields; i++)
            assign(list.varnos[i], i < row.size() ? *row.at(i) : Value{});
        return;
    }
    Place *target = place(number);
    if (datum(number).dtype == PLPGSQL_DTYPE_REC && target->type == RECORDOID) {
        _flow.fill(target, row);
        set_place(number, target);
    }
    const ListOf<Place> columns = without_dropped(_flow.columns_of(target->type));
    for (int i = 0; i < std::min(row.size(), columns.size()); i++)
        _flow.store(*row.at(i), columns.at(i));
}

void Variables::become(int number, const Value &value) {
    if (OidIsValid(value.type))
        set_place(number, _flow.place_for(value));
}

} // namespace snowflake::pg::trace

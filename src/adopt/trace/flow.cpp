#include "adopt/trace/flow.hpp"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "funcapi.h"
#include "utils/catcache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::trace {
namespace {

struct ColumnEntry {
    std::array<Oid, 2> relation_and_number;
    Place *place;
};

HTAB *new_table(const char *name, size_t key_size, size_t entry_size) {
    HASHCTL options{};
    options.keysize = key_size;
    options.entrysize = entry_size;
    options.hcxt = CurrentMemoryContext;
    return hash_create(name, 256, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

bool is_float(Oid type) {
    return scalar_type(type) == FLOAT4OID || scalar_type(type) == FLOAT8OID;
}

bool is_number(Oid type) {
    const Oid scalar = scalar_type(type);
    return is_small_integer(scalar) || scalar == INT8OID || scalar == NUMERICOID ||
           is_float(scalar);
}

bool is_too_small(const Place &place, int padding = 0) {
    return !place.is_key() && !place.follows_query &&
           trace::is_too_small(place.type, place.typmod, padding);
}

ListOf<Place> joined(ListOf<Place> one, ListOf<Place> other) {
    return {list_concat_unique_ptr(list_copy(one.list), other.list)};
}

const Place *first_key(ListOf<Place> places, const Place *Place::*mark) {
    for (const Place *place : places)
        if (place->*mark != nullptr)
            return place->*mark;
    return nullptr;
}

void find_wide_twins(const FormData_pg_proc &function, ListOf<Place> inputs) {
    CatCList *namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, NameGetDatum(&function.proname));
    for (CatCTup *each : std::span(namesakes->members, namesakes->n_members)) {
        const auto *other = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&each->tuple));
        if (other->pronamespace != function.pronamespace || other->pronargs != inputs.size())
            continue;
        const Oid *type = other->proargtypes.values;
        for (Place *input : inputs)
            input->has_wide_twin |= scalar_type(*type++) == INT8OID;
    }
    ReleaseSysCacheList(namesakes);
}

// Passes a mark from the keys that have it along the links, to every place that lacks it.
void flood(ListOf<Place> keys, const Place *Place::*mark,
           std::initializer_list<ListOf<Place> Place::*> all_links) {
    ListOf<Place> queue = keys.copy();
    for (int i = 0; i < queue.size(); i++) {
        const Place *from = queue.at(i);
        for (const auto links : all_links)
            for (Place *to : from->*links)
                if (from->*mark != nullptr && to->*mark == nullptr) {
                    to->*mark = from->*mark;
                    queue.add(to);
                }
    }
}

} // namespace

Oid scalar_type(Oid type, int32 *typmod) {
    int32 unwanted = -1;
    typmod = typmod != nullptr ? typmod : &unwanted;
    if (!OidIsValid(type))
        return type;
    type = getBaseTypeAndTypmod(type, typmod);
    const Oid element = get_element_type(type);
    return OidIsValid(element) ? getBaseTypeAndTypmod(element, typmod) : type;
}

bool is_small_integer(Oid type) {
    return scalar_type(type) == INT2OID || scalar_type(type) == INT4OID;
}

bool is_too_small(Oid type, int32 typmod, int padding) {
    const Oid scalar = scalar_type(type, &typmod);
    const int32 limit = typmod - static_cast<int32>(VARHDRSZ);
    if (scalar == NUMERICOID) {
        const int32 scale = ((limit & 0x7ff) ^ 1024) - 1024; // as in numeric.c
        return limit >= 0 && (limit >> 16) - scale < id_digits;
    }
    if (scalar == VARCHAROID || scalar == BPCHAROID)
        return limit >= 0 && limit < id_digits + padding;
    return is_small_integer(scalar) || is_float(scalar) || scalar == OIDOID;
}

void Value::merge(const Value &other) {
    sources = joined(sources, other.sources);
    typed_by = joined(typed_by, other.typed_by);
    literal = nullptr;
    fields = fields.empty() ? other.fields : fields;
    computed = computed || (other.computed && !other.sources.empty());
    constant = constant && other.constant;
    padding = std::max(padding, other.padding);
}

Flow::Flow()
    : _memory(CurrentMemoryContext),
      _columns(new_table("traced columns", sizeof(std::array<Oid, 2>), sizeof(ColumnEntry))),
      _signatures(new_table("traced functions", sizeof(Oid), sizeof(Signature))) {}

Place *Flow::new_place(const Place &place) {
    Place *made = allocate(place, _memory);
    if (place.name != nullptr)
        made->name = MemoryContextStrdup(_memory, place.name);
    return made;
}

Place *Flow::column(Oid relation, AttrNumber number) {
    const std::array<Oid, 2> key{relation, static_cast<Oid>(number)};
    if (void *entry = hash_search(_columns, &key, HASH_FIND, nullptr))
        return static_cast<ColumnEntry *>(entry)->place;

    Place place{
        .kind = Place::Kind::column, .type = InvalidOid, .owner = relation, .number = number};
    if (HeapTuple tuple = SearchSysCacheAttNum(relation, number)) {
        const auto *attribute = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(tuple));
        place.type = attribute->atttypid;
        place.typmod = attribute->atttypmod;
        place.name = pstrdup(NameStr(attribute->attname));
        ReleaseSysCache(tuple);
    }
    const char kind = get_rel_relkind(relation);
    place.follows_query = kind == RELKIND_VIEW || kind == RELKIND_MATVIEW;
    Place *made = new_place(place);
    static_cast<ColumnEntry *>(hash_search(_columns, &key, HASH_ENTER, nullptr))->place = made;
    return made;
}

ListOf<Place> Flow::columns_of(Oid type) {
    ListOf<Place> columns;
    const Oid relation = get_typ_typrelid(type);
    if (HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation))) {
        const int16 count = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relnatts;
        ReleaseSysCache(tuple);
        for (AttrNumber number = 1; number <= count; number++)
            columns.add(column(relation, number));
    }
    return columns;
}

const Signature &Flow::signature(Oid function) {
    bool found = false;
    auto *made = static_cast<Signature *>(hash_search(_signatures, &function, HASH_ENTER, &found));
    if (found)
        return *made;
    Place *result = new_place({.kind = Place::Kind::result, .type = InvalidOid, .owner = function});
    *made = {function, {}, {}, {}, result, false};

    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (tuple == nullptr)
        return *made;
    MemoryContext caller = MemoryContextSwitchTo(_memory);
    result->type = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple))->prorettype;
    made->has_small_integer = is_small_integer(result->type);
    Oid *types = nullptr;
    char **names = nullptr;
    char *modes = nullptr;
    const int count = get_func_arg_info(tuple, &types, &names, &modes);

    for (int i = 0; i < count; i++) {
        const char *name = names != nullptr && *names[i] != 0 ? names[i] : psprintf("$%d", i + 1);
        Place *argument = new_place(
            {.kind = Place::Kind::argument, .type = types[i], .name = name, .owner = function});
        const char mode = modes != nullptr ? modes[i] : PROARGMODE_IN;
        made->arguments.add(argument);
        made->has_small_integer |= is_small_integer(types[i]);
        if (mode != PROARGMODE_OUT && mode != PROARGMODE_TABLE)
            made->inputs.add(argument);
        if (mode != PROARGMODE_IN && mode != PROARGMODE_VARIADIC)
            made->outputs.add(argument);
    }
    find_wide_twins(*reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple)), made->inputs);
    ReleaseSysCache(tuple);
    MemoryContextSwitchTo(caller);
    return *made;
}

void Flow::add_key(Oid relation, AttrNumber number, bool retyped) {
    Place *key = column(relation, number);
    key->holds = key->affected_by = key;
    key->retyped_by = retyped ? key : nullptr;
    _keys.add(key);
}

bool Flow::is_usual_sequence_name(const char *name) const {
    for (const Place *key : _keys)
        if (const char *table = get_rel_name(key->owner))
            if (strcmp(name, makeObjectName(table, key->name, "seq")) == 0)
                return true;
    return false;
}

Value Flow::read(Place *place) {
    Value value{.type = place->type, .typmod = place->typmod, .name = place->name};
    // A column of text holds all sorts of things, so a key that goes into one is not followed out.
    if (place->kind != Place::Kind::column || place->is_key() || is_number(place->type))
        value.sources = ListOf<Place>::of(place);
    if (place->retyped_by != nullptr || place->follows_query)
        value.typed_by = value.sources;
    for (Place *field : place->fields)
        value.fields.add(allocate(read(field)));
    return value;
}

ListOf<Value> Flow::fields_of(const Value &row) {
    ListOf<Value> fields;
    for (Place *place : columns_of(row.type))
        fields.add(allocate(read(place)));
    return fields.empty() ? row.fields : fields;
}

void Flow::link(ListOf<Place> from, ListOf<Place> Place::*links, Place *to) {
    MemoryContext caller = MemoryContextSwitchTo(_memory);
    for (Place *each : from)
        (each->*links).add(to);
    MemoryContextSwitchTo(caller);
}

void Flow::link_value(const Value &value, Place *to) {
    link(value.sources, value.computed ? &Place::computed_into : &Place::copied_to, to);
    to->only_constants = to->only_constants && value.constant;
}

void Flow::follow(const Value &value, Place *place) {
    link_value(value, place);
    link(value.typed_by, &Place::gives_type_to, place);
}

Place *Flow::place_for(const Value &value) {
    Place *place = new_place({.kind = Place::Kind::variable,
                              .type = OidIsValid(value.type) ? value.type : UNKNOWNOID,
                              .typmod = value.typmod,
                              .name = value.name != nullptr ? value.name : "?column?",
                              .follows_query = true});
    follow(value, place);
    return place;
}

void Flow::fill(Place *record, ListOf<Value> row) {
    MemoryContext caller = MemoryContextSwitchTo(_memory);
    record->fields = {};
    for (const Value *value : row)
        record->fields.add(place_for(*value));
    MemoryContextSwitchTo(caller);
}

void Flow::store(const Value &value, Place *place, ListOf<Place> excused) {
    link_value(value, place);
    if (place->is_key())
        match(read(place), value, true);

    // A float loses digits without an error, which does no harm to the result of a calculation.
    const bool rounds = is_float(place->type);
    const bool too_small = place->kind == Place::Kind::variable
                               ? is_too_small(place->type, place->typmod, value.padding)
                               : is_too_small(*place, value.padding);
    if (!value.sources.empty() && too_small && !(rounds && value.computed))
        note({.kind = Hazard::Kind::overflow,
              .place = place,
              .when = value.sources,
              .unless_retyped = joined(excused, ListOf<Place>::of(place)),
              .certain = !rounds && !value.computed});
}

void Flow::match(const Value &key, const Value &other, bool equal) {
    if (key.sources.empty() || key.computed || other.computed)
        return;
    for (const Place *place : other.sources)
        if (is_too_small(*place) && is_number(place->type) && !place->has_wide_twin &&
            (equal || place->kind == Place::Kind::argument))
            note({.kind = Hazard::Kind::mismatch, .place = place, .when = key.sources});
}

void Flow::note(Hazard hazard) {
    MemoryContext caller = MemoryContextSwitchTo(_memory);
    hazard.what = hazard.what != nullptr ? pstrdup(hazard.what) : nullptr;
    hazard.when = hazard.when.copy();
    hazard.unless_retyped = hazard.unless_retyped.copy();
    hazard.site = site;
    _hazards.add(allocate(hazard));
    MemoryContextSwitchTo(caller);
}

void Flow::spread() {
    flood(_keys, &Place::holds, {&Place::copied_to});
    flood(_keys, &Place::affected_by, {&Place::copied_to, &Place::computed_into});
    flood(_keys, &Place::retyped_by, {&Place::gives_type_to});
}

std::optional<const Place *> Flow::judge(Hazard &hazard) {
    hazard.certain = hazard.certain && !(hazard.site->is_shared && hazard.site->chooses);
    const Place *key = nullptr;
    switch (hazard.kind) {
    case Hazard::Kind::overflow:
    case Hazard::Kind::cut:
        key = first_key(hazard.when, &Place::holds);
        hazard.certain = hazard.certain && key != nullptr;
        key = key != nullptr ? key : first_key(hazard.when, &Place::affected_by);
        break;
    case Hazard::Kind::mismatch:
        // If the key is put there, that is a hazard already.
        if (hazard.place->affected_by == nullptr && !hazard.place->only_constants)
            key = first_key(hazard.when, &Place::holds);
        hazard.certain = false;
        break;
    case Hazard::Kind::call:
    case Hazard::Kind::result:
        key = first_key(hazard.when, &Place::retyped_by);
        break;
    default:
        return nullptr; // it applies, and to no key in particular
    }
    if (key == nullptr || first_key(hazard.unless_retyped, &Place::retyped_by) != nullptr)
        return std::nullopt;
    return key;
}

} // namespace snowflake::pg::trace

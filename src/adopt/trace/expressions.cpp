// What each kind of expression is made from.
#include "adopt/trace/calls.hpp"
#include "adopt/trace/queries.hpp"

namespace snowflake::pg::trace {
namespace {

const char *text_of(const Const &literal) {
    if (literal.constisnull)
        return nullptr;
    switch (literal.consttype) {
    case UNKNOWNOID:
        return DatumGetCString(literal.constvalue);
    case TEXTOID:
        return TextDatumGetCString(literal.constvalue);
    case INT4OID:
        return psprintf("%d", DatumGetInt32(literal.constvalue));
    case REGCLASSOID:
        return get_rel_name(DatumGetObjectId(literal.constvalue));
    default:
        return nullptr;
    }
}

} // namespace

Value Scope::read(Node *expression) {
    if (expression == nullptr)
        return {};
    CHECK_FOR_INTERRUPTS();
    check_stack_depth();
    switch (nodeTag(expression)) {
    case T_List:
    case T_FromExpr:
    case T_JoinExpr:
    case T_RangeTblRef:
        return read_node(expression); // these have no type
    default:
        Value value = read_node(expression);
        value.type = exprType(expression);
        value.typmod = exprTypmod(expression);
        return value;
    }
}

Value Scope::read_node(Node *node) {
    switch (nodeTag(node)) {
    case T_Const:
        return {.literal = text_of(*castNode(Const, node)), .constant = true};
    case T_Var:
        return read_column(*castNode(Var, node));
    case T_Param:
        return read_parameter(*castNode(Param, node));
    case T_SubLink:
        return read_sublink(*castNode(SubLink, node));
    case T_RowExpr:
        return read_row(*castNode(RowExpr, node));
    case T_FieldSelect: {
        const FieldSelect *select = castNode(FieldSelect, node);
        const Value row = read(as_node(select->arg));
        const Value *field = _flow.fields_of(row).at(select->fieldnum - 1);
        return field != nullptr ? *field : Value{};
    }
    case T_NamedArgExpr:
        return read(as_node(castNode(NamedArgExpr, node)->arg));
    case T_SubscriptingRef: {
        const SubscriptingRef *element = castNode(SubscriptingRef, node);
        read_any_of(list_concat_copy(element->refupperindexpr, element->reflowerindexpr));
        Value value = read(as_node(element->refexpr));
        value.merge(read(as_node(element->refassgnexpr)));
        return value;
    }

    case T_CoalesceExpr:
        return read_any_of(castNode(CoalesceExpr, node)->args);
    case T_ArrayExpr:
        return read_any_of(castNode(ArrayExpr, node)->elements);
    case T_MinMaxExpr: {
        const ListOf<Node> arguments{castNode(MinMaxExpr, node)->args};
        if (arguments.size() == 1 && !_stored) // see prepare() in statements.cpp
            return read_conversion(node, arguments.at(0), COERCE_EXPLICIT_CAST);
        return read_any_of(arguments.list);
    }
    case T_CaseExpr: {
        const CaseExpr *choice = castNode(CaseExpr, node);
        read(as_node(choice->arg));
        Value value = read(as_node(choice->defresult));
        for (const CaseWhen *branch : ListOf<CaseWhen>{choice->args}) {
            read(as_node(branch->expr));
            value.merge(read(as_node(branch->result)));
        }
        return value;
    }

    case T_RelabelType:
        return read_cast(node, &RelabelType::relabelformat);
    case T_CoerceViaIO:
        return read_cast(node, &CoerceViaIO::coerceformat);
    case T_ArrayCoerceExpr:
        return read_cast(node, &ArrayCoerceExpr::coerceformat);
    case T_CoerceToDomain:
        return read_cast(node, &CoerceToDomain::coercionformat);

    case T_FuncExpr: {
        const FuncExpr *call = castNode(FuncExpr, node);
        if (call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST)
            return read_conversion(node, ListOf<Node>{call->args}.at(0), call->funcformat);
        return read_call(node, call->funcid, call->args);
    }
    case T_WindowFunc: {
        const WindowFunc *call = castNode(WindowFunc, node);
        read(as_node(call->aggfilter));
        return read_call(node, call->winfnoid, call->args);
    }
    case T_Aggref: {
        const Aggref *call = castNode(Aggref, node);
        read(as_node(call->aggfilter));
        List *arguments = list_copy(call->aggdirectargs);
        for (const TargetEntry *argument : ListOf<TargetEntry>{call->args})
            if (!argument->resjunk)
                arguments = lappend(arguments, argument->expr);
        return read_call(node, call->aggfnoid, arguments);
    }
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr: {
        const auto *call = reinterpret_cast<OpExpr *>(node);
        return read_call(node, call->opno, call->args);
    }
    case T_ScalarArrayOpExpr: {
        const ScalarArrayOpExpr *call = castNode(ScalarArrayOpExpr, node);
        return read_call(node, call->opno, call->args);
    }

    default:
        for_children(Tree::analyzed, node, [&](Node *child) { read(child); });
        return {};
    }
}

Value Scope::read_any_of(List *expressions) {
    Value value{.constant = true};
    for (Node *expression : ListOf<Node>{expressions})
        value.merge(read(expression));
    return value;
}

Value Scope::read_parameter(const Param &parameter) {
    const Value *value = nullptr;
    if (parameter.paramkind == PARAM_SUBLINK) {
        value = _sublink.at(parameter.paramid - 1);
    } else if (parameter.paramkind == PARAM_MULTIEXPR) {
        const ListOf<Value> row{_row_subqueries.at((parameter.paramid >> 16) - 1)};
        value = row.at((parameter.paramid & 0xffff) - 1);
    } else if (Place *place = _parameters.at(parameter.paramid - 1)) {
        return Flow::read(place);
    }
    return value != nullptr ? *value : Value{};
}

Value Scope::read_sublink(const SubLink &link) {
    const ListOf<Value> columns = read_query(*castNode(Query, link.subselect));
    if (link.subLinkType == MULTIEXPR_SUBLINK)
        _row_subqueries.add(columns.list);

    const ListOf<Value> enclosing = _sublink;
    _sublink = columns;
    read(link.testexpr);
    _sublink = enclosing;

    const bool gives_column = link.subLinkType == EXPR_SUBLINK || link.subLinkType == ARRAY_SUBLINK;
    return gives_column ? *columns.at(0) : Value{};
}

Value Scope::read_row(const RowExpr &row) {
    const ListOf<Place> columns = _flow.columns_of(row.row_typeid);
    Value value;
    for (Node *argument : ListOf<Node>{row.args}) {
        Value *field = allocate(read(argument));
        if (Place *column = columns.at(value.fields.size()))
            _flow.store(*field, column);
        value.fields.add(field);
    }
    return value;
}

// An implicit conversion is chosen anew when the types change. An explicit one stays.
Value Scope::read_conversion(Node *conversion, Node *argument, CoercionForm form) {
    // In a tree that we have prepared, the mark stands for the cast.
    const bool is_explicit =
        form == COERCE_EXPLICIT_CAST && (_stored || IsA(conversion, MinMaxExpr));
    Value value = read(argument);
    const Oid type = exprType(conversion);
    const int32 typmod = exprTypmod(conversion);
    if (is_explicit || !is_small_integer(type))
        value.typed_by = {};
    if (!is_explicit || value.constant || !is_too_small(type, typmod, value.padding))
        return value;

    Place *cast = _flow.new_place({.kind = Place::Kind::cast, .type = type, .typmod = typmod});
    _flow.store(value, cast);
    return Flow::read(cast);
}

Value Scope::read_call(Node *call, Oid id, List *arguments) {
    ListOf<Value> values;
    for (Node *argument : ListOf<Node>{arguments})
        values.add(allocate(read(argument)));
    return trace::read_call(_flow, {call, id, {arguments}, values, _stored});
}

} // namespace snowflake::pg::trace

/*
 * Conditions.  Inside a false one only the depth matters, so there is no stack
 * and no limit on nesting.  Expressions are read by recursive descent:
 *
 *     any  = all { "||" all }
 *     all  = term { "&&" term }
 *     term = "!" term | "(" any ")" | token
 */

#include "rules/adb_condition.h"


#define NESTING_MAX 32


typedef struct {
    adb_str_t rest;
    unsigned  nesting;
    bool      broken;
} expression_t;


static bool read_any(expression_t *e);


static bool
take(expression_t *e, adb_str_t symbol)
{
    e->rest = adb_str_trim(e->rest);

    if (!adb_str_starts(e->rest, symbol)) {
        return false;
    }

    e->rest = adb_str_skip(e->rest, symbol.len);

    return true;
}


static bool
read_token(expression_t *e)
{
    adb_str_t token = adb_str(e->rest.data, 0);

    while (token.len < e->rest.len
           && (adb_is_alpha(token.data[token.len])
               || adb_is_digit(token.data[token.len])
               || token.data[token.len] == '_'))
    {
        token.len++;
    }

    e->rest = adb_str_skip(e->rest, token.len);
    e->broken |= token.len == 0;

    return adb_str_eq_nocase(token, ADB_STR("ext_ublock"))
           || adb_str_eq_nocase(token, ADB_STR("true"));
}


/* NOLINTBEGIN(misc-no-recursion): NESTING_MAX bounds it */

static bool
read_term(expression_t *e)
{
    bool negated = false;

    while (take(e, ADB_STR("!"))) {
        negated = !negated;
    }

    if (e->nesting == NESTING_MAX || !take(e, ADB_STR("("))) {
        return read_token(e) != negated;
    }

    e->nesting++;

    bool value = read_any(e);

    e->nesting--;
    e->broken |= !take(e, ADB_STR(")"));

    return value != negated;
}


static bool
read_all(expression_t *e)
{
    bool value = read_term(e);

    while (take(e, ADB_STR("&&"))) {
        value = read_term(e) && value;
    }

    return value;
}


static bool
read_any(expression_t *e)
{
    bool value = read_all(e);

    while (take(e, ADB_STR("||"))) {
        value = read_all(e) || value;
    }

    return value;
}

/* NOLINTEND(misc-no-recursion) */


const char *
adb_condition_if(adb_conditions_t *c, adb_str_t expression)
{
    expression_t e = { .rest = expression };

    c->depth++;

    if (c->false_at) {
        return NULL;
    }

    bool value = read_any(&e);

    c->broken = e.broken || e.rest.len;
    c->false_at = value && !c->broken ? 0 : c->depth;

    return c->broken
               ? "the condition cannot be read, so all under it is skipped"
               : NULL;
}


const char *
adb_condition_else(adb_conditions_t *c)
{
    if (c->depth == 0) {
        return "!#else has no !#if";
    }

    if (c->false_at == 0) {
        c->false_at = c->depth;

    } else if (c->false_at == c->depth && !c->broken) {
        c->false_at = 0;
    }

    return NULL;
}


const char *
adb_condition_endif(adb_conditions_t *c)
{
    if (c->depth == 0) {
        return "!#endif has no !#if";
    }

    if (c->false_at == c->depth--) {
        c->false_at = 0;
        c->broken = false;
    }

    return NULL;
}

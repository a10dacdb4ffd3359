/*
 * Reads just enough of a regular expression to sketch it.  Groups and classes
 * become stars.  Syntax that could change how the rest is read, such as "(?x)",
 * "\Q" or "\x41", ends the attempt with an empty sketch, which is always safe.
 */

#include "compile/adb_sketch.h"

#include "rules/adb_rule.h"


/* What an atom is, when it is not a literal byte. */
enum {
    ATOM_VAGUE = -1,
    ATOM_UNREADABLE = -2
};


static bool
take(adb_str_t *rest, adb_str_t prefix)
{
    if (!adb_str_starts(*rest, prefix)) {
        return false;
    }

    *rest = adb_str_skip(*rest, prefix.len);

    return true;
}


static char
take_byte(adb_str_t *rest)
{
    char c = rest->data[0];

    *rest = adb_str_skip(*rest, 1);

    return c;
}


static int
read_escape(adb_str_t *rest)
{
    char c;

    if (rest->len == 0) {
        return ATOM_UNREADABLE;
    }

    c = take_byte(rest);

    if (!adb_is_alpha(c) && !adb_is_digit(c)) {
        return (unsigned char) c;
    }

    return strchr("bBdDsSwWnrt", c) ? ATOM_VAGUE : ATOM_UNREADABLE;
}


static int
read_class(adb_str_t *rest)
{
    (void) take(rest, ADB_STR("^"));

    /* Dialects differ on "[]" and "[:". */
    for (bool first = true; rest->len; first = false) {
        char c = take_byte(rest);

        if (c == ']') {
            return first ? ATOM_UNREADABLE : ATOM_VAGUE;
        }

        if ((c == '\\' && read_escape(rest) == ATOM_UNREADABLE)
            || (c == '[' && adb_str_starts(*rest, ADB_STR(":"))))
        {
            break;
        }
    }

    return ATOM_UNREADABLE;
}


/* Takes what may follow "(" in a plain group or an assertion. */
static bool
open_group(adb_str_t *rest)
{
    if (!take(rest, ADB_STR("?"))) {
        return !take(rest, ADB_STR("*"));
    }

    return take(rest, ADB_STR(":")) || take(rest, ADB_STR("="))
           || take(rest, ADB_STR("!")) || take(rest, ADB_STR("<"));
}


static int
read_group(adb_str_t *rest)
{
    size_t depth = 1;
    bool   readable = open_group(rest);

    while (readable && depth > 0 && rest->len) {
        char c = take_byte(rest);

        depth += (c == '(') - (c == ')');
        readable = (c != '(' || open_group(rest))
                   && (c != '[' || read_class(rest) != ATOM_UNREADABLE)
                   && (c != '\\' || read_escape(rest) != ATOM_UNREADABLE);
    }

    return readable && depth == 0 ? ATOM_VAGUE : ATOM_UNREADABLE;
}


static int
read_atom(adb_str_t *rest)
{
    char c = take_byte(rest);

    switch (c) {
    case '\\':
        return read_escape(rest);

    case '[':
        return read_class(rest);

    case '(':
        return read_group(rest);

    case '.':
    case '^':
    case '$':
        return ATOM_VAGUE;

    default:
        return strchr("|)*+?{", c) ? ATOM_UNREADABLE : (unsigned char) c;
    }
}


/* Takes a quantifier, if one is next, and tells whether it asks for a copy. */
static bool
read_quantifier(adb_str_t *rest, bool *required)
{
    size_t len = 1;

    if (rest->len == 0 || !strchr("*+?{", rest->data[0])) {
        return false;
    }

    if (rest->data[0] == '{') {
        while (len < rest->len
               && (adb_is_digit(rest->data[len]) || rest->data[len] == ','))
        {
            len++;
        }

        if (len == rest->len || rest->data[len++] != '}') {
            return false;
        }
    }

    *required = rest->data[0] == '+'
                || (len > 2 && rest->data[1] >= '1' && rest->data[1] <= '9');
    *rest = adb_str_skip(*rest, len);
    (void) (take(rest, ADB_STR("?")) || take(rest, ADB_STR("+")));

    return true;
}


/* Adds a star where one says something; a leading one loosens the start. */
static void
add_star(adb_buf_t *out, uint32_t *anchors)
{
    if (out->len == 0) {
        *anchors &= ~ADB_RULE_ANCHOR_START;

    } else if (out->data[out->len - 1] != '*') {
        adb_buf_add_char(out, '*');
    }
}


uint32_t
adb_sketch(adb_str_t source, bool match_case, adb_buf_t *out)
{
    uint32_t anchors = take(&source, ADB_STR("^")) ? ADB_RULE_ANCHOR_START : 0;

    out->len = 0;

    while (source.len && !adb_str_eq(source, ADB_STR("$"))) {
        int  atom = read_atom(&source);
        bool required = true, repeated = read_quantifier(&source, &required);
        bool literal =
            required && atom > ' ' && atom < 0x7f && atom != '*' && atom != '^';

        if (atom == ATOM_UNREADABLE) {
            out->len = 0;
            return 0;
        }

        if (literal) {
            adb_buf_add_char(
                out, (char) (match_case ? atom : adb_lower((char) atom)));
        }

        if (!literal || repeated) {
            add_star(out, &anchors);
        }
    }

    if (out->len && out->data[out->len - 1] == '*') {
        out->len--;

    } else if (out->len && source.len) {
        anchors |= ADB_RULE_ANCHOR_END;
    }

    return out->len ? anchors : 0;
}

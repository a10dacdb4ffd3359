/* Reads header fields and sorts out those of one connection. */

#include "http/adb_field.h"


static const struct {
    adb_str_t        name;
    adb_field_kind_t kind;
} known[] = {
    { ADB_STRING("te"), ADB_FIELD_HOP },
    { ADB_STRING("via"), ADB_FIELD_VIA },
    { ADB_STRING("date"), ADB_FIELD_DATE },
    { ADB_STRING("host"), ADB_FIELD_HOST },
    { ADB_STRING("expect"), ADB_FIELD_EXPECT },
    { ADB_STRING("upgrade"), ADB_FIELD_UPGRADE },
    { ADB_STRING("connection"), ADB_FIELD_CONNECTION },
    { ADB_STRING("keep-alive"), ADB_FIELD_HOP },
    { ADB_STRING("content-length"), ADB_FIELD_CONTENT_LENGTH },
    { ADB_STRING("proxy-connection"), ADB_FIELD_HOP },
    { ADB_STRING("transfer-encoding"), ADB_FIELD_TRANSFER_ENCODING },
    { ADB_STRING("proxy-authenticate"), ADB_FIELD_HOP },
    { ADB_STRING("proxy-authorization"), ADB_FIELD_HOP },
    { ADB_STRING("proxy-authentication-info"), ADB_FIELD_HOP },
};


adb_field_kind_t
adb_field_kind(adb_str_t name)
{
    /* Unrolled, this is a switch on the length. */
#pragma GCC unroll 16
    for (size_t i = 0; i < adb_countof(known); i++) {
        if (adb_str_eq_nocase(known[i].name, name)) {
            return known[i].kind;
        }
    }

    return ADB_FIELD_OTHER;
}


static bool
is_token_char(char c)
{
    return adb_is_alpha(c) || c == '-' || adb_is_digit(c)
           || (c && strchr("!#$%&'*+.^_`|~", c));
}


bool
adb_field_is_valid(const adb_field_t *field)
{
    adb_str_t value = field->value;

    for (size_t i = 0; i < field->name.len; i++) {
        if (!is_token_char(field->name.data[i])) {
            return false;
        }
    }

    return field->name.len && adb_str_index(value, '\0') == value.len
           && adb_str_index(value, '\r') == value.len;
}


bool
adb_field_next(adb_str_t *lines, adb_field_t *field)
{
    adb_str_t line = adb_str_cut(lines, '\n');

    if (line.len == 0 || adb_str_eq(line, ADB_STR("\r"))) {
        return false;
    }

    size_t colon = adb_str_index(line, ':');

    if (colon == line.len) {
        *field = (adb_field_t){ .value = line };
        return true;
    }

    field->name = adb_str_trim(adb_str_head(line, colon));
    field->value = adb_str_trim(adb_str_skip(line, colon + 1));
    field->kind = adb_field_kind(field->name);

    return true;
}


void
adb_hop_init(adb_hop_t *hop)
{
    hop->close = false;
    hop->keep_alive = false;
    hop->upgrade = false;
    hop->count = 0;
}


bool
adb_hop_add(adb_hop_t *hop, adb_str_t value)
{
    while (value.len) {
        adb_str_t option = adb_str_trim(adb_str_cut(&value, ','));

        if (adb_str_eq_nocase(option, ADB_STR("keep-alive"))) {
            hop->keep_alive = true;

        } else if (adb_str_eq_nocase(option, ADB_STR("close"))) {
            hop->close = true;

        } else if (adb_str_eq_nocase(option, ADB_STR("upgrade"))) {
            hop->upgrade = true;

        } else if (hop->count == ADB_HOP_NAMES_MAX) {
            return false;

        } else if (option.len) {
            hop->names[hop->count++] = option;
        }
    }

    return true;
}


bool
adb_hop_passes(const adb_hop_t *hop, const adb_field_t *field)
{
    for (size_t i = 0; i < hop->count; i++) {
        if (adb_str_eq_nocase(hop->names[i], field->name)) {
            return false;
        }
    }

    return field->kind < ADB_FIELD_CONNECTION;
}

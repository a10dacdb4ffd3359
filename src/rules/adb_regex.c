/* PCRE2, with the options that bring it closest to JavaScript. */

#include "rules/adb_regex.h"


/*
 * \u0041 is a character, [] matches nothing and [^] anything, a reference to
 * an unset group is empty, and "$" is the very end.  Subjects are bytes, and
 * an expression cannot say otherwise.
 */
#define JAVASCRIPT                                                             \
    (PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF      \
     | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_UTF | PCRE2_NEVER_UCP)


static pcre2_code *
compile(adb_str_t source, uint32_t options, int *error)
{
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    PCRE2_SIZE             offset;

    if (context == NULL) {
        *error = PCRE2_ERROR_NOMEMORY;
        return NULL;
    }

    /* An escape that means nothing is the character itself. */
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);

    pcre2_code *code = pcre2_compile((PCRE2_SPTR) source.data, source.len,
                                     options, error, &offset, context);

    pcre2_compile_context_free(context);

    return code;
}


pcre2_code *
adb_regex_compile(adb_str_t source, bool match_case, adb_error_t *err)
{
    PCRE2_UCHAR message[128];
    int         error;

    /* PCRE2's own settings, such as (*NO_JIT), would lift limits on work. */
    if (adb_str_starts(source, ADB_STR("(*"))) {
        adb_error_set(err, false, "bad regular expression: nothing to repeat");
        return NULL;
    }

    pcre2_code *code =
        compile(source, JAVASCRIPT | (match_case ? 0 : PCRE2_CASELESS), &error);

    if (code == NULL) {
        pcre2_get_error_message(error, message, sizeof(message));
        adb_error_set(err, false, "bad regular expression: %s", message);
    }

    return code;
}

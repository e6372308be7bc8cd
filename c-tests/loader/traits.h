/* One build of a mock plays many parts: a copy of it reads its traits from the file beside it, COPY.traits.
 * Traits are words and key=value pairs between spaces. */
#ifndef TRAITS_H
#define TRAITS_H

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static char traits[512];

static void read_traits(void) {
    Dl_info self;
    char path[4096];
    if (!dladdr(traits, &self)) return;
    snprintf(path, sizeof path, "%s.traits", self.dli_fname);
    FILE *file = fopen(path, "r");
    if (!file) return;
    const size_t size = fread(traits, 1, sizeof traits - 2, file);
    fclose(file);
    for (size_t i = 0; i < size; i++)
        if (traits[i] == ' ') traits[i] = 0;
}

/* The value of a trait, which is empty for a lone word, or `otherwise`. */
static const char *trait(const char *key, const char *otherwise) {
    const size_t length = strlen(key);
    for (const char *word = traits; *word; word += strlen(word) + 1)
        if (!strncmp(word, key, length) && (word[length] == '=' || !word[length]))
            return word + length + (word[length] == '=');
    return otherwise;
}

static int is(const char *key) { return trait(key, NULL) != NULL; }

#endif

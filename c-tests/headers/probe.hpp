// Prints facts about a set of headers, one a line: a name, a tab, and what the compiler makes of it.
#include "everything.h"

#include <cstddef>
#include <cstdio>
#include <type_traits>
#include <typeinfo>

// A mangled name is a type with every typedef resolved. The pointer lets it be a function or an incomplete type.
#define TYPE(thing) std::printf(#thing "\t%s\n", typeid(thing *).name());
#define FUNCTION(thing) std::printf(#thing "\t%s\n", typeid(decltype(&thing)).name());
#define MACRO(thing) value(#thing, thing);
#define LAYOUT(thing) std::printf(#thing " layout\t%zu %zu\n", sizeof(thing), alignof(thing));
#define FIELD(thing, field) \
    std::printf(#thing "." #field "\t%zu %zu\n", offsetof(thing, field), sizeof(static_cast<thing *>(nullptr)->field));

// A long double holds every 64-bit integer exactly.
template <class T> void value(const char *name, T number) {
    std::printf("%s\t%s %.25Lg\n", name, typeid(T).name(), static_cast<long double>(number));
}

inline void value(const char *name, const char *text) { std::printf("%s\t\"%s\"\n", name, text); }

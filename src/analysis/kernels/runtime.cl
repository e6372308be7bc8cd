/* The code that a twin's checks call. twin.rs defines the constants, and faults.rs reads the records.
 *
 * Each check takes a pointer and then its bounds, which the pointer's expression may have just set. That relies on
 * arguments being evaluated from left to right, as the compilers of all drivers do. */

#define clshim_as(value, type) as_##type(value)

/* The memory that a pointer came from. `base` is an address in the pointer's own address space. */
typedef struct {
    size_t base, size;
    uint info;
} clshim_bounds;

/* A pointer in memory carries no bounds, so a work-item notes those of the pointers that it stores. A stray is a
 * stored pointer that is outside its bounds, and so cannot be looked up by its address. */
#define CLSHIM_STORED 16
typedef struct {
    clshim_bounds bounds[CLSHIM_STORED], stray_bounds;
    uint count, is_full;
    size_t stray, lowest_stray, highest_stray;
} clshim_stored;

/* An access that its check has stopped, or whose bounds are not known. */
typedef struct {
    size_t address, bytes, alignment, element_bytes;
    clshim_bounds bounds;
    uint site, writes;
} clshim_access;

/* Where a work-item has had a fault: a bit for each site, and a flag for each deferred access. */
typedef struct {
    uint sites[CLSHIM_SITES / 32 + 1];
    bool slots[CLSHIM_DEFERRED + 1];
} clshim_faulted;

typedef struct {
    __global uint *report;
    uint launch;
    /* The number of allocations of SVM and USM, and then the start and the size of each, in ascending order. */
    __global const ulong *allocations;
    __private clshim_stored *stored;
    __local char *local_spare;
    __private char *private_spare;
    clshim_faulted faulted;
#if CLSHIM_FOR_POCL_BARRIERS
    /* PoCL inlines each function that asks for an id. */
    size_t id[3];
#endif
#if CLSHIM_LOGS
    clshim_logger logger;
#endif
#if CLSHIM_DEFERRED
    /* The first bad access at each site. A branch to the report would keep a GPU from overlapping its loads. */
    clshim_access deferred[CLSHIM_DEFERRED];
#endif
} clshim_state;

typedef struct {
    uint key, work_items, launches[2], site, fault_and_info, bytes, element_bytes;
    ulong facts[3], work_item[3];
} clshim_record;

enum { CLSHIM_OUTSIDE, CLSHIM_MISALIGNED, CLSHIM_FORBIDDEN, CLSHIM_OUTSIDE_IMAGE };

#define CLSHIM_SPARE(space, name, bytes) space char name[bytes] __attribute__((aligned(128)))
#if CLSHIM_LOCAL_SPARE
#define CLSHIM_START_LOCAL CLSHIM_SPARE(__local, clshim_local, CLSHIM_LOCAL_SPARE); clshim->local_spare = clshim_local;
#else
#define CLSHIM_START_LOCAL
#endif
#if CLSHIM_PRIVATE_SPARE
#define CLSHIM_START_PRIVATE \
    CLSHIM_SPARE(__private, clshim_private, CLSHIM_PRIVATE_SPARE); clshim->private_spare = clshim_private;
#else
#define CLSHIM_START_PRIVATE
#endif
#if CLSHIM_CONSTANT_SPARE
CLSHIM_SPARE(__constant, CLSHIM_OF_UNIT(clshim_constant), CLSHIM_CONSTANT_SPARE) = {0};
#define CLSHIM_CONSTANT CLSHIM_OF_UNIT(clshim_constant)
#else
#define CLSHIM_CONSTANT pointer
#endif
#if CLSHIM_LOADS_POINTERS
#define CLSHIM_START_STORED                                                                     \
    clshim_stored clshim_pointers;                                                              \
    clshim_pointers.count = clshim_pointers.is_full = 0;                                        \
    clshim_pointers.stray = clshim_pointers.highest_stray = 0, clshim_pointers.lowest_stray = -1; \
    clshim->stored = &clshim_pointers;
#else
#define CLSHIM_START_STORED
#endif

#if CLSHIM_DEFERRED
#define CLSHIM_RETURN goto clshim_end
#define CLSHIM_REPORT(slot) \
    if (__builtin_expect(clshim->faulted.slots[slot], 0)) clshim_report_access(clshim, clshim->deferred[slot]);
#define CLSHIM_END clshim_end: CLSHIM_EACH_SLOT(CLSHIM_REPORT)
#elif CLSHIM_ONE_BARRIER
#define CLSHIM_RETURN goto clshim_end
#define CLSHIM_END clshim_end: CLSHIM_LEAVE
#else
#define CLSHIM_RETURN return
#define CLSHIM_END
#endif

/* A twin takes these after the kernel's own parameters, and then a descriptor for each pointer, image and sampler. */
#define CLSHIM_KERNEL_PARAMETERS __global uint *clshim_report, uint clshim_launch, \
    __global const ulong *clshim_allocations CLSHIM_LOG_PARAMETERS
#define CLSHIM_KERNEL_ARGUMENTS clshim->report, clshim->launch, clshim->allocations CLSHIM_LOG_ARGUMENTS
#define CLSHIM_START                                                                                          \
    clshim_state clshim_own;                                                                                  \
    __private clshim_state *clshim = &clshim_own;                                                             \
    clshim->report = clshim_report, clshim->launch = clshim_launch, clshim->allocations = clshim_allocations; \
    clshim->faulted = (clshim_faulted){{0}, {0}};                                                             \
    CLSHIM_START_LOCAL CLSHIM_START_PRIVATE CLSHIM_START_STORED CLSHIM_START_IDS CLSHIM_START_LOG

/* Where a whole group comes out of a loop or a block with barriers. Without a barrier there, PoCL can lose the way from
 * the last barrier to the kernel's end, if checks have added branches to it. */
#if CLSHIM_FOR_POCL_BARRIERS
#define CLSHIM_REJOIN barrier(CLK_LOCAL_MEM_FENCE);
#define CLSHIM_START_IDS clshim->id[0] = get_global_id(0), clshim->id[1] = get_global_id(1), clshim->id[2] = get_global_id(2);
#define CLSHIM_ID(dimension) clshim->id[dimension]
#else
#define CLSHIM_REJOIN
#define CLSHIM_START_IDS
#define CLSHIM_ID(dimension) get_global_id(dimension)
#endif

/* The size of a type. The twin does not build if a bad access of that size would overrun the spare memory. */
#define CLSHIM_SIZE(type, spare) sizeof(char[sizeof(type) <= spare ? (long)sizeof(type) : -1])

CLSHIM_INLINE clshim_bounds clshim_object(size_t base, size_t size, uint info) {
    clshim_bounds bounds;
    bounds.base = base, bounds.size = size, bounds.info = info;
    return bounds;
}

#define clshim_unknown clshim_object(0, 0, CLSHIM_UNKNOWN)
#define clshim_null clshim_object(0, 0, CLSHIM_NULL)

/* The host tells how far into its memory an argument points. A calling kernel tells the memory's address instead. */
#define CLSHIM_IS_ADDRESS 0x8000
CLSHIM_INLINE clshim_bounds clshim_argument(size_t address, ulong2 descriptor) {
    uint info = descriptor.x >> 48;
    size_t base = info & CLSHIM_IS_ADDRESS ? descriptor.y : address - descriptor.y;
    return clshim_object(base, descriptor.x << 16 >> 16, info & ~CLSHIM_IS_ADDRESS);
}

CLSHIM_INLINE ulong2 clshim_descriptor(clshim_bounds bounds) {
    return (ulong2)(bounds.size | (ulong)(bounds.info | CLSHIM_IS_ADDRESS) << 48, (ulong)bounds.base);
}

/* Adds a fault to a hash table. Launches of one kind share a record, and the first of them counts its work-items.
 * Among the kernel's own code it is not inlined, because PoCL's compiler fails on some loops between barriers. */
#if CLSHIM_DEFERRED
CLSHIM_INLINE
#else
__attribute__((noinline))
#endif
void CLSHIM_OF_UNIT(clshim_add)(__global uint *report, uint launch, uint site, uint what, uint bytes,
                                uint element_bytes, ulong first, ulong second, ulong third, ulong x, ulong y, ulong z) {
    uint number = launch & 63, hash = ((site * 0x9E3779B1u + what) * 0x85EBCA6Bu + (launch >> 6)) * 0xC2B2AE35u;
    uint key = (hash | 0x80000000u) >> 6 << 6 | number;
    for (uint probe = 0; probe < CLSHIM_RECORDS; probe++) {
        __global clshim_record *record = (__global clshim_record *)(report + 32) + ((key >> 16) + probe) % CLSHIM_RECORDS;
        uint owner = atomic_cmpxchg(&record->key, 0, key);
        if (owner == 0) {
            record->site = site, record->fault_and_info = what;
            record->bytes = bytes, record->element_bytes = element_bytes;
            record->facts[0] = first, record->facts[1] = second, record->facts[2] = third;
            record->work_item[0] = x, record->work_item[1] = y, record->work_item[2] = z;
            atomic_inc(report + 3);
        } else if (owner >> 6 != key >> 6) {
            continue;
        }
        if (owner == 0 || owner == key) atomic_inc(&record->work_items);
        atomic_or(&record->launches[number / 32], 1u << number % 32);
        return;
    }
    atomic_or(report + 4, 1u);
}

CLSHIM_INLINE void clshim_fault(__private clshim_state *clshim, uint site, uint fault, uint info, uint bytes,
                                uint element_bytes, ulong first, ulong second, ulong third) {
    CLSHIM_OF_UNIT(clshim_add)(clshim->report, clshim->launch, site, fault << 16 | info, bytes, element_bytes, first,
                               second, third, CLSHIM_ID(0), CLSHIM_ID(1), CLSHIM_ID(2));
}

/* Whether this work-item has not yet had a fault at the site. */
CLSHIM_INLINE int clshim_is_first(__private clshim_state *clshim, uint site) {
    uint before = clshim->faulted.sites[site / 32];
    clshim->faulted.sites[site / 32] |= 1u << site % 32;
    return before != clshim->faulted.sites[site / 32];
}

/* How many offsets an access of this size can have. */
CLSHIM_INLINE size_t clshim_room(clshim_bounds bounds, size_t bytes) {
    return bounds.size < bytes ? 0 : bounds.size - bytes + 1;
}

CLSHIM_INLINE void clshim_report_access(__private clshim_state *clshim, clshim_access it) {
    size_t offset = it.address - it.bounds.base;
    uint fault = it.writes && it.bounds.info & CLSHIM_READ_ONLY ? CLSHIM_FORBIDDEN : CLSHIM_MISALIGNED;
    if (offset >= clshim_room(it.bounds, it.bytes)) fault = CLSHIM_OUTSIDE;
    clshim_fault(clshim, it.site, fault, it.bounds.info, it.bytes < UINT_MAX ? it.bytes : UINT_MAX, it.element_bytes,
                 (long)(ptrdiff_t)offset, it.bounds.size, fault == CLSHIM_MISALIGNED ? it.alignment : it.bounds.base);
}

#if CLSHIM_FOR_POCL_BARRIERS
/* It is called for good accesses too, so that a twin has no branches that its kernel lacks. */
__attribute__((noinline)) void CLSHIM_OF_UNIT(clshim_report_if_bad)(__private clshim_state *clshim, int is_good, uint site,
        size_t address, size_t base, size_t size, uint info, size_t bytes, size_t alignment, size_t element_bytes, int writes) {
    if (is_good || !clshim_is_first(clshim, site)) return;
    clshim_access access = {address, bytes, alignment, element_bytes, {base, size, info}, site, writes};
    clshim_report_access(clshim, access);
}
#endif

/* Whether an access may go ahead. One through a pointer with unknown bounds is reported, and goes ahead. */
CLSHIM_INLINE int clshim_allows(__private clshim_state *clshim, size_t address, clshim_bounds bounds, uint site,
                                size_t bytes, size_t alignment, size_t element_bytes, int writes) {
    if (CLSHIM_IS_PROVED(site)) return 1;
    size_t room = writes && bounds.info & CLSHIM_READ_ONLY ? 0 : clshim_room(bounds, bytes);
    int is_good = (address - bounds.base < room) & !(CLSHIM_CHECKS_ALIGNMENT && address & (alignment - 1));
    clshim_access access = {address, bytes, alignment, element_bytes, bounds, site, writes};
#if CLSHIM_DEFERRED
    if (!is_good & !clshim->faulted.slots[CLSHIM_SLOT(site)]) clshim->deferred[CLSHIM_SLOT(site)] = access;
    clshim->faulted.slots[CLSHIM_SLOT(site)] |= !is_good;
    return is_good | (bounds.info == CLSHIM_UNKNOWN);
#elif CLSHIM_FOR_POCL_BARRIERS
    CLSHIM_OF_UNIT(clshim_report_if_bad)(clshim, is_good, site, address, bounds.base, bounds.size, bounds.info, bytes,
                                         alignment, element_bytes, writes);
    return is_good | (bounds.info == CLSHIM_UNKNOWN);
#else
    if (__builtin_expect(is_good, 1)) return 1;
    if (clshim_is_first(clshim, site)) clshim_report_access(clshim, access);
    return bounds.info == CLSHIM_UNKNOWN;
#endif
}

CLSHIM_INLINE long clshim_index(__private clshim_state *clshim, clshim_bounds array, uint site, size_t bytes, long index) {
    clshim_allows(clshim, index * bytes, array, site, bytes, 1, bytes, 0);
    return index;
}

/* Whether a `vload` leaves its bounds, but may still load single elements. */
CLSHIM_INLINE int clshim_is_cut(size_t address, clshim_bounds bounds, size_t count, size_t element_bytes) {
    return (address - bounds.base >= clshim_room(bounds, count * element_bytes)) & !(address & (element_bytes - 1));
}

CLSHIM_INLINE int clshim_has_element(size_t address, clshim_bounds bounds, size_t index, size_t element_bytes) {
    return address + index * element_bytes - bounds.base < clshim_room(bounds, element_bytes);
}

/* For one side of an asynchronous copy of `count` elements that lie `stride` elements apart. */
CLSHIM_INLINE int clshim_allows_copy(__private clshim_state *clshim, size_t address, clshim_bounds bounds, uint site,
                                     size_t count, size_t stride, size_t element_bytes, int writes) {
    size_t half_range = (size_t)-1 / 2, span = (count - 1) * stride;
    int is_huge = mul_hi((ulong)count - 1, (ulong)stride) != 0 || span >= half_range / element_bytes;
    size_t bytes = is_huge ? half_range : (span + 1) * element_bytes;
    return count == 0 || clshim_allows(clshim, address, bounds, site, bytes, element_bytes, element_bytes, writes);
}

#if CLSHIM_LOGS
/* The first work-item logs the accesses of a copy. Each logs a digest of the arguments, which must be the same in all. */
CLSHIM_INLINE size_t clshim_log_copy(__private clshim_state *clshim, uint point, size_t element_bytes, size_t count,
                                     uint to_site, size_t to, clshim_bounds to_bounds, size_t to_stride, uint from_site,
                                     size_t from, clshim_bounds from_bounds, size_t from_stride) {
    uint places = clshim_mix(clshim_mix(to_bounds.info, to - to_bounds.base), from - from_bounds.base);
    clshim_log_point(&clshim->logger, point, clshim_mix(clshim_mix(places, to_stride * from_stride), count));
    if (CLSHIM_LOGS_PATHS) return count;
    __private clshim_log *log = clshim->logger.log;
    size_t at_once = to_stride * from_stride == 1 ? count : 1;
    for (size_t at = 0; at < count && CLSHIM_HAS_LOG && log->item == 0 && log->allowance; at += at_once) {
        CLSHIM_LOG_ACCESS(1, from_site, from + at * from_stride * element_bytes, from_bounds, at_once * element_bytes, 0);
        CLSHIM_LOG_ACCESS(1, to_site, to + at * to_stride * element_bytes, to_bounds, at_once * element_bytes, 0);
    }
    return count;
}
#endif

CLSHIM_INLINE void clshim_note_stored(__private clshim_state *clshim, size_t address, clshim_bounds bounds, uint space) {
#if CLSHIM_LOADS_POINTERS
    __private clshim_stored *stored = clshim->stored;
    if (bounds.info == CLSHIM_UNKNOWN || (bounds.size == 0 && address == 0)) return;
    bounds.info |= space << 16;
    if (address - bounds.base >= bounds.size) {
        /* One past the end of a variable may be the start of another, so a stray that comes twice may have either. */
        int is_ambiguous = address == stored->stray && bounds.base != stored->stray_bounds.base;
        stored->stray = is_ambiguous ? 0 : address, stored->stray_bounds = bounds;
        if (address < stored->lowest_stray) stored->lowest_stray = address;
        if (address > stored->highest_stray) stored->highest_stray = address;
        return;
    }
    if (address == stored->stray) stored->stray = 0;
    if ((bounds.info & 0xFFFF) == CLSHIM_ALLOCATION) return;
    for (uint index = 0; index < stored->count; index++) {
        clshim_bounds known = stored->bounds[index];
        if (known.base == bounds.base && known.size == bounds.size && known.info == bounds.info) return;
    }
    if (stored->count == CLSHIM_STORED) stored->is_full = 1;
    else stored->bounds[stored->count++] = bounds;
#endif
}

/* Where several bounds fit an address, the pointer gets them all, so that no good access is taken for a bad one. */
CLSHIM_INLINE clshim_bounds clshim_either(clshim_bounds a, clshim_bounds b) {
    if (a.info == CLSHIM_UNKNOWN) return b;
    size_t base = a.base < b.base ? a.base : b.base;
    size_t end = a.base + a.size > b.base + b.size ? a.base + a.size : b.base + b.size;
    return clshim_object(base, end - base, (a.size < b.size ? b.info : a.info) & (a.info & b.info | ~CLSHIM_READ_ONLY));
}

CLSHIM_INLINE clshim_bounds clshim_find(__private clshim_state *clshim, size_t address, uint space, int may_be_shared) {
    clshim_bounds found = clshim_unknown;
#if CLSHIM_LOADS_POINTERS
    __private clshim_stored *stored = clshim->stored;
    int is_stray = address != 0 && address == stored->stray && stored->stray_bounds.info >> 16 == space;
    if (is_stray) found = stored->stray_bounds;
    else if (stored->is_full || (stored->lowest_stray <= address && address <= stored->highest_stray)) return found;
    for (uint index = 0; index < stored->count; index++) {
        clshim_bounds known = stored->bounds[index];
        if (known.info >> 16 == space && address - known.base < known.size) found = clshim_either(found, known);
    }
    found.info &= 0xFFFF;
    if (found.info != CLSHIM_UNKNOWN) return found;
    if (address == 0) return clshim_null;
    __global const ulong *entries = clshim->allocations + 1;
    size_t after = 0, end = may_be_shared ? clshim->allocations[0] : 0;
    while (after < end) {
        size_t middle = (after + end) / 2;
        if (entries[2 * middle] <= address) after = middle + 1;
        else end = middle;
    }
    /* The host may have stored the end of one allocation, which can be the start of the next. */
    for (size_t index = after < 2 ? 0 : after - 2; index < after; index++) {
        clshim_bounds entry = clshim_object(entries[2 * index], entries[2 * index + 1], CLSHIM_ALLOCATION);
        if (address - entry.base <= entry.size) found = clshim_either(found, entry);
    }
#endif
    return found;
}

#define CLSHIM_FOR_SPACE(name, space, number, may_be_shared, spare)                                                    \
    /* Gives the pointer, or spare memory if the access is bad. */                                                     \
    CLSHIM_INLINE space void *clshim_check_##name(__private clshim_state *clshim, space char *pointer,                 \
                                                  clshim_bounds bounds, uint site, size_t bytes, size_t alignment,     \
                                                  size_t element_bytes, int writes) {                                  \
        /* Where a private variable lies in a twin says nothing of the program's own kernel. */                        \
        size_t origin = number == 1 ? bounds.base : 0;                                                                 \
        clshim_bounds moved = clshim_object(bounds.base - origin, bounds.size, bounds.info);                           \
        int is_good = clshim_allows(clshim, (size_t)pointer - origin, moved, site, bytes, alignment, element_bytes, writes); \
        if (number != 1) CLSHIM_LOG_ACCESS(is_good, site, (size_t)pointer, bounds, bytes, number == 3);                \
        /* A pointer with unknown bounds may lead past the copies, to the program's own memory. */                     \
        if (number >= 4 && writes) is_good &= !(CLSHIM_IS_ON_COPIES & (bounds.info == CLSHIM_UNKNOWN));                \
        return is_good ? pointer : (space char *)(spare);                                                              \
    }                                                                                                                  \
    /* The pointer is going into a variable, which keeps its bounds in `kept`. */                                      \
    CLSHIM_INLINE space void *clshim_keep_##name(__private clshim_bounds *kept, space char *pointer,                   \
                                                 clshim_bounds bounds) {                                               \
        *kept = bounds;                                                                                                \
        return pointer;                                                                                                \
    }                                                                                                                  \
    /* The pointer is to a literal or a temporary of this size. */                                                     \
    CLSHIM_INLINE space void *clshim_literal_##name(__private clshim_bounds *kept, space char *pointer, size_t size,   \
                                                    uint object) {                                                     \
        *kept = clshim_object((size_t)pointer, size, object);                                                          \
        return pointer;                                                                                                \
    }                                                                                                                  \
    /* The pointer is going into memory, or into a number. */                                                          \
    CLSHIM_INLINE space void *clshim_store_##name(__private clshim_state *clshim, space char *pointer,                 \
                                                  clshim_bounds bounds) {                                              \
        clshim_note_stored(clshim, (size_t)pointer, bounds, number);                                                   \
        return pointer;                                                                                                \
    }                                                                                                                  \
    /* The pointer has come from there. */                                                                             \
    CLSHIM_INLINE space void *clshim_load_##name(__private clshim_state *clshim, __private clshim_bounds *kept,        \
                                                 space char *pointer) {                                                \
        *kept = clshim_find(clshim, (size_t)pointer, number, may_be_shared);                                           \
        return pointer;                                                                                                \
    }                                                                                                                  \
    /* A pointer in memory has moved from `before` bytes ahead of this one to `after` bytes past it. */                \
    CLSHIM_INLINE space void *clshim_move_##name(__private clshim_state *clshim, __private clshim_bounds *kept,        \
                                                 space char *pointer, size_t before, size_t after) {                   \
        *kept = clshim_find(clshim, (size_t)pointer - before, number, may_be_shared);                                  \
        clshim_note_stored(clshim, (size_t)pointer + after, *kept, number);                                            \
        return pointer;                                                                                                \
    }

/* Bad reads get zeros, so bad writes go elsewhere. */
#define CLSHIM_GLOBAL ((__global char *)clshim->report + CLSHIM_REPORT_BYTES + (writes ? CLSHIM_GLOBAL_SPARE : 0))
CLSHIM_FOR_SPACE(private, __private, 1, 0, clshim->private_spare)
CLSHIM_FOR_SPACE(local, __local, 2, 0, clshim->local_spare)
CLSHIM_FOR_SPACE(constant, __constant, 3, 0, CLSHIM_CONSTANT)
CLSHIM_FOR_SPACE(global, __global, 4, 1, CLSHIM_GLOBAL)

#ifdef CLSHIM_HAS_GENERIC
CLSHIM_FOR_SPACE(generic, __generic, 5, 1, CLSHIM_GLOBAL)
/* An address can change its value with its address space. */
#define CLSHIM_CONVERSION(name, from, to)                         \
    CLSHIM_INLINE clshim_bounds clshim_##name(clshim_bounds bounds) { \
        if (bounds.size != 0) bounds.base = (size_t)(to char *)(from char *)bounds.base; \
        return bounds;                                            \
    }
CLSHIM_CONVERSION(private_to_generic, __private, __generic)
CLSHIM_CONVERSION(local_to_generic, __local, __generic)
CLSHIM_CONVERSION(global_to_generic, __global, __generic)
CLSHIM_CONVERSION(generic_to_private, __generic, __private)
CLSHIM_CONVERSION(generic_to_local, __generic, __local)
CLSHIM_CONVERSION(generic_to_global, __generic, __global)
#endif

/* Whether a pixel lies in an image. An extent of zero stands for a dimension that needs no check. */
CLSHIM_INLINE int clshim_has_pixel(__private clshim_state *clshim, uint site, clshim_bounds image, int4 extent, int4 at) {
    int is_outside = (extent.x && (uint)at.x >= (uint)extent.x) | (extent.y && (uint)at.y >= (uint)extent.y) |
                     (extent.z && (uint)at.z >= (uint)extent.z);
    if (__builtin_expect(is_outside, 0) && clshim_is_first(clshim, site))
        clshim_fault(clshim, site, CLSHIM_OUTSIDE_IMAGE, image.info, 0, 0, upsample((uint)extent.x, (uint)at.x),
                     upsample((uint)extent.y, (uint)at.y), upsample((uint)extent.z, (uint)at.z));
    return !is_outside;
}

CLSHIM_INLINE int clshim_floor(float at) {
    return at >= 0 ? (at < 2e9f ? (int)at : INT_MAX) : (at > -2e9f ? -(int)ceil(-at) : INT_MIN);
}

/* Gives the coordinates for a read, or zeros if they are bad. */
#define CLSHIM_FOR_COORDINATES(ints, floats)                                                                           \
    CLSHIM_INLINE ints clshim_pixel_##ints(__private clshim_state *clshim, uint site, clshim_bounds image,             \
                                           clshim_bounds sampler, int4 extent, ints at) {                              \
        int is_clamped = !(sampler.size & CLSHIM_DOES_NOT_CLAMP);                                                      \
        return is_clamped || clshim_has_pixel(clshim, site, image, extent, CLSHIM_WIDEN_##ints(int4, at)) ? at : (ints)0; \
    }                                                                                                                  \
    CLSHIM_INLINE floats clshim_pixel_##floats(__private clshim_state *clshim, uint site, clshim_bounds image,         \
                                               clshim_bounds sampler, int4 extent, floats at) {                        \
        if (!(sampler.size & CLSHIM_DOES_NOT_CLAMP)) return at;                                                        \
        float4 wide = CLSHIM_WIDEN_##ints(float4, at);                                                                 \
        if (sampler.size & CLSHIM_IS_NORMALIZED) wide *= convert_float4(extent);                                       \
        int4 pixel = (int4)(clshim_floor(wide.x), clshim_floor(wide.y), clshim_floor(wide.z), 0);                      \
        return clshim_has_pixel(clshim, site, image, extent, pixel) ? at : (floats)0;                                  \
    }
#define CLSHIM_WIDEN_int(type, at) ((type)(at, 0, 0, 0))
#define CLSHIM_WIDEN_int2(type, at) ((type)(at, 0, 0))
#define CLSHIM_WIDEN_int4(type, at) (at)
CLSHIM_FOR_COORDINATES(int, float)
CLSHIM_FOR_COORDINATES(int2, float2)
CLSHIM_FOR_COORDINATES(int4, float4)


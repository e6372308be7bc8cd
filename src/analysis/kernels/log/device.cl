/* The code with which a twin logs its accesses and barriers. layout.rs describes the log. */

#if CLSHIM_LOGS
typedef struct {
    /* The launch's `Sample`. */
    uint8 sample;
    /* The work-group's part of the log. Any work-item may use the first `shared` records, and each `allowance` of the rest. */
    __global uint *count;
    __global uint4 *records;
    uint size, shared, allowance;
    /* The same records in the log's mirror, or null. */
    volatile __global uint4 *mirrored;
    uint item;
    /* The latest access, whose value may yet be added. */
    uint latest, latest_site;
    /* A bit for each site at which an argument that needs only one record has had it. */
    uint seen;
} clshim_log;

/* Only `log` is in memory, so a work-group that is not logged pays for one test of a register at each access. */
typedef struct {
    __private clshim_log *log;
    bool is_on;
    /* The twin's arguments. `mirror` is `start` if the log has no mirror. */
    __global uint *start, *mirror;
    uint8 sample;
#if CLSHIM_LOGS_PATHS
    uint path;
#endif
} clshim_logger;

/* Filling in `log` for each work-item would take a GPU longer than many kernels do. PoCL gets no branch for that. */
#define CLSHIM_HAS_LOG (CLSHIM_FOR_POCL || clshim->logger.is_on)

/* The first two work-groups and the last two, the one below the first, and pairs at even distances. */
CLSHIM_INLINE uint clshim_sampled_slot(uint group, uint groups, uint slots, uint seed) {
    uint pairs = (slots - 5) / 2, step = groups / (pairs ? pairs : 1) | groups <= slots;
    uint rest = group - seed % step, pair = rest / step, place = rest % step;
    uint slot = pair < pairs && place < 2 ? 5 + 2 * pair + place : slots;
    slot = group == get_num_groups(0) ? 4 : slot;
    slot = group + 2 >= groups ? groups + 1 - group : slot;
    return group < 2 || groups <= slots ? group : slot;
}

CLSHIM_INLINE volatile __global uint *clshim_claim_slot(volatile __global uint *start, uint table, uint group, uint slots) {
    start[table + 1] = group + 1, start[0] = slots;
    if (group == 0) start[1] = get_local_size(0), start[2] = get_local_size(1), start[3] = get_local_size(2);
    return start;
}

/* Gives whether this work-group belongs to the part of the launch that runs now. */
CLSHIM_INLINE int clshim_start_log(__private clshim_logger *logger) {
    __private clshim_log *log = logger->log;
    __global uint *start = logger->start, *mirror = logger->mirror;
    uint8 sample = logger->sample;
    uint first = sample.s0, count = sample.s1, budget = sample.s2, capacity = sample.s3;
    uint groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
    uint group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    uint slots = budget / ((uint)(get_global_size(0) * get_global_size(1) * get_global_size(2)) / groups);
    slots = slots < CLSHIM_MIN_SLOTS ? CLSHIM_MIN_SLOTS : slots;
    slots = count ? count : slots < groups ? slots : groups;
    uint slot = count ? group - first : clshim_sampled_slot(group, groups, slots, sample.s7);

    int runs = !count || group >= first && slot < slots;
    logger->is_on = false;
    if (!CLSHIM_FOR_POCL && slot >= slots) return runs;

    uint table = CLSHIM_HEADER_WORDS + 4 * capacity + 2 * slot;
    log->sample = sample, log->size = capacity / slots;
    log->allowance = slot < slots && items <= CLSHIM_MAX_ITEMS ? log->size / 2 / items : 0;
    log->shared = log->size - log->allowance * items;
    log->records = (__global uint4 *)(start + CLSHIM_HEADER_WORDS) + slot * log->size;
    log->mirrored = mirror == start ? 0 : (__global uint4 *)(mirror + CLSHIM_HEADER_WORDS) + slot * log->size;
    log->count = start + table;
    log->item = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    log->latest = log->latest_site = UINT_MAX, log->seen = 0;
    logger->is_on = log->allowance;
    if (log->allowance && log->item == 0) {
        clshim_claim_slot(start, table, group, slots);
        /* A mirror's records are not counted, so they end at the first that is zero. */
        if (!CLSHIM_FOR_POCL && log->mirrored) clshim_claim_slot(mirror, table, group, slots)[table] = log->size;
    }
    return runs;
}

CLSHIM_INLINE uint clshim_append(__private clshim_log *log, uint what, uint who, uint offset, uint path) {
    uint at = atomic_inc(log->count), is_own = at >= log->shared;
    log->allowance -= is_own;
    if (at >= log->size) return UINT_MAX;
    uint4 record = (uint4)(log->allowance ? what : CLSHIM_CUT, who | log->item, offset, path);
    log->records[at] = record;
    if (!CLSHIM_FOR_POCL && log->mirrored) log->mirrored[at] = record;
    return at;
}

/* Inlined at every access, these would make a twin several times slower to build, and PoCL's compiler fail. */
#define CLSHIM_CALLED(name) __attribute__((noinline)) void CLSHIM_OF_UNIT(name)

CLSHIM_CALLED(clshim_add_point)(__private clshim_log *log, uint point, uint value) {
    if (log->allowance) clshim_append(log, point << 14 | CLSHIM_POINT, 0, value, 0);
}

CLSHIM_CALLED(clshim_add_access)(__private clshim_log *log, uint site, ulong offset, uint info, ulong bytes,
                                 int is_constant, uint path) {
    uint object = info & 0x3FFF, argument = object - (log->sample.s4 & 0x3FFF);
    int needs_one = argument < 64 ? upsample(log->sample.s6, log->sample.s5) >> argument & 1 : is_constant;
    uint once = needs_one && !CLSHIM_LOGS_PATHS ? 1u << site % 32 : 0;
    if (log->seen & once || (path & CLSHIM_PATH_WEIGHT_MASK) == CLSHIM_PATH_WEIGHT_MASK) return;
    log->seen |= once, log->latest_site = site, log->latest = UINT_MAX;
    while (bytes != 0 && log->allowance != 0) {
        uint part = bytes < CLSHIM_MAX_BYTES ? bytes : CLSHIM_MAX_BYTES;
        log->latest = clshim_append(log, site << 14 | object, (uint)(offset >> 32) << 24 | part << 14, offset, path);
        offset += part, bytes -= part;
    }
}

CLSHIM_CALLED(clshim_add_value)(__private clshim_log *log, uint site, uint digest) {
    if (log->latest_site == site && log->latest != UINT_MAX) ((__global uint *)(log->records + log->latest))[3] = digest;
    log->latest = UINT_MAX;
}

CLSHIM_CALLED(clshim_end_log)(__private clshim_log *log) {
    if (log->item == 0 && log->shared != log->size) atomic_or(log->count, (uint)CLSHIM_HAS_ENDED);
}

/* LLVM would copy loops to save the tests of `is_on`, and PoCL fails on the result if they have barriers, so there none is made. */
#define CLSHIM_IS_NEEDED(test) (CLSHIM_FOR_POCL_BARRIERS || __builtin_expect(test, 0))

CLSHIM_INLINE uint clshim_log_point(__private clshim_logger *logger, uint point, uint value) {
    if (!CLSHIM_LOGS_PATHS && CLSHIM_IS_NEEDED(logger->is_on)) CLSHIM_OF_UNIT(clshim_add_point)(logger->log, point, value);
    return value;
}

CLSHIM_INLINE uint clshim_mix(uint digest, uint word) {
    return rotate(digest * 0x9E3779B1u, 15u) + word;
}

/* Adds a digest of the value to the store that has just been made. Zeros of any size give zero. */
CLSHIM_INLINE void clshim_log_value(__private clshim_logger *logger, uint site, __private const uchar *value, uint bytes) {
    if (CLSHIM_LOGS_PATHS || !CLSHIM_IS_NEEDED(logger->is_on)) return;
    uint digest = 0;
    for (uint at = 0; at < bytes; at++)
        digest = at % 4 ? digest + ((uint)value[at] << at % 4 * 8) : clshim_mix(digest, value[at]);
    CLSHIM_OF_UNIT(clshim_add_value)(logger->log, site, digest);
}

/* The program's own launch follows, so this one must have no effect. */
#define CLSHIM_IS_ON_COPIES (clshim->logger.sample.s4 >> 31)
#define CLSHIM_LOG_PARAMETERS , __global uint *clshim_log_start, uint8 clshim_sample, __global uint *clshim_mirror
#define CLSHIM_LOG_ARGUMENTS , clshim->logger.start, clshim->logger.sample, clshim->logger.mirror
#define CLSHIM_START_LOG                                                            \
    clshim_log clshim_own_log;                                                      \
    clshim->logger.log = &clshim_own_log, clshim->logger.sample = clshim_sample;    \
    clshim->logger.start = clshim_log_start, clshim->logger.mirror = clshim_mirror; \
    int clshim_runs = clshim_start_log(&clshim->logger);                            \
    CLSHIM_AT(CLSHIM_HAS_LOG ? clshim_call(0, clshim_own_log.count - clshim_log_start + clshim_sample.s7) : 0) (void)0;
#define CLSHIM_END_LOG CLSHIM_OF_UNIT(clshim_end_log)(&clshim_own_log);
#define CLSHIM_IS_LEFT_OUT (CLSHIM_THOROUGH && !clshim_runs)
#define CLSHIM_LOG_ACCESS(is_good, site, address, bounds, bytes, is_constant) \
    if (CLSHIM_IS_NEEDED(clshim->logger.is_on & (is_good)))                   \
    CLSHIM_OF_UNIT(clshim_add_access)(clshim->logger.log, site, (address) - bounds.base, bounds.info, \
                                      (is_good) ? (bytes) : 0, is_constant, CLSHIM_PATH)
/* copies.rs reads this. */
#define CLSHIM_EVENTS(variable, index, count) (variable << 16 | min((uint)index, 255u) << 8 | min((uint)count, 255u))
#define CLSHIM_FENCES(flags) \
    (((flags) & CLK_LOCAL_MEM_FENCE ? CLSHIM_LOCAL_FENCE : 0) | ((flags) & CLK_GLOBAL_MEM_FENCE ? CLSHIM_GLOBAL_FENCE : 0))
#else
#define CLSHIM_IS_ON_COPIES 0
#define CLSHIM_END_LOG
#define CLSHIM_IS_LEFT_OUT 0
#define CLSHIM_LOG_PARAMETERS
#define CLSHIM_LOG_ARGUMENTS
#define CLSHIM_START_LOG
#define CLSHIM_LOG_ACCESS(is_good, site, address, bounds, bytes, is_constant) (void)0
#endif

/* A path tells by which calls, and in which round of each loop, a work-item has come to an access. It is a digest above
 * a weight. A loop's variable has the number of its rounds so far, and the path of the latest. */
#if CLSHIM_LOGS_PATHS
CLSHIM_INLINE uint clshim_call(uint path, uint place) {
    uint digest = clshim_mix(path, place) * 0x85EBCA6Bu;
    return (digest ^ digest >> 15) & ~CLSHIM_PATH_WEIGHT_MASK | path & CLSHIM_PATH_WEIGHT_MASK;
}

/* The first eight rounds are logged, and then four of each doubling, or one inside a round that stands for others.
 * The choice depends only on the path, so it is the same in all work-items of a group. */
CLSHIM_INLINE uint2 clshim_next_round(uint round, uint outer) {
    uint weight = outer & CLSHIM_PATH_WEIGHT_MASK, shift = weight ? 31 - clz(round | 1) : 29 - clz(round | 4);
    uint is_chosen = ((round ^ clshim_call(outer, round >> shift << shift) >> 8) & ((1u << shift) - 1)) == 0;
    weight = is_chosen ? min(weight + shift, (uint)CLSHIM_PATH_WEIGHT_MASK) : CLSHIM_PATH_WEIGHT_MASK;
    return (uint2)(round + 1, clshim_call(outer, ~round) & ~CLSHIM_PATH_WEIGHT_MASK | weight);
}

#define CLSHIM_PATH clshim->logger.path
#define CLSHIM_AT(place) CLSHIM_PATH = place,
#define CLSHIM_ROUND(assignments) if (assignments, 0) {} else
#else
#define CLSHIM_PATH 0
#define CLSHIM_AT(place)
#define CLSHIM_ROUND(assignments)
#endif

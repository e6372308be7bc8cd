/* Gives a twin for PoCL one barrier in one loop, in place of all that its kernel has.
 *
 * PoCL's compiler hangs, crashes or gives wrong results on some shapes of branches around barriers, and a check can turn
 * a shape that it gets right into one of those. So a work-item that comes to a barrier notes where it goes on, and jumps
 * to the kernel's end. The group meets there, and starts again from the top until all its work-items have ended. */

#if CLSHIM_ONE_BARRIER
#define CLSHIM_ENDED UINT_MAX

/* `volatile` keeps LLVM from making the kernel's own shape of this again. The id makes PoCL see that work-items may differ,
 * so that it adds no barriers to their loops. The first word of `clshim_going` has the latest round
 * after which some work-item goes on. The store at `clshim_again` keeps the loop with the barrier apart from the one without. */
#define CLSHIM_ENTER(resumes)                                                  \
    __local volatile uint clshim_going[2];                                     \
    volatile uint clshim_next = get_local_id(0);                               \
    uint clshim_rounds = 0;                                                    \
    clshim_going[0] = 0, clshim_next = CLSHIM_IS_LEFT_OUT ? CLSHIM_ENDED : 0;  \
    barrier(CLK_LOCAL_MEM_FENCE);                                              \
    clshim_again: clshim_next = clshim_next;                                   \
    clshim_top:                                                                \
    switch (clshim_next) {                                                     \
        resumes                                                                \
        case CLSHIM_ENDED: goto clshim_meet;                                   \
    }
#define CLSHIM_RESUME(place) case place: goto clshim_at_##place;
#define CLSHIM_PAUSE(place, before) do { before, clshim_next = place; goto clshim_meet; clshim_at_##place:; } while (0)
/* PoCL crashes on a loop with two ways in, so each round of a loop that can pause begins by way of the top. */
#define CLSHIM_THROUGH_TOP(place) if (clshim_next = place, 1) goto clshim_top; else clshim_at_##place:
#define CLSHIM_OWN_BARRIER(call) (void)0
#define CLSHIM_LEAVE                                              \
    clshim_next = CLSHIM_ENDED;                                   \
    clshim_meet:                                                  \
    clshim_going[clshim_next == CLSHIM_ENDED] = ++clshim_rounds;  \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);          \
    if (clshim_going[0] >= clshim_rounds) goto clshim_again;      \
    CLSHIM_END_LOG
#else
#define CLSHIM_ENTER(resumes) if (CLSHIM_IS_LEFT_OUT) return;
#define CLSHIM_PAUSE(place, before) before
#define CLSHIM_THROUGH_TOP(place)
#define CLSHIM_OWN_BARRIER(call) call
#endif


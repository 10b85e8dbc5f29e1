/* Preloaded into a program, this makes its buffer swaps wait for a simulated refresh.
 *
 * Mesa's software renderer hands each finished frame to the X server with XShmPutImage. That call is held until the
 * monotonic clock next passes a multiple of 1 / RIG_REFRESH_HZ seconds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define NS_PER_S 1000000000LL

static void sleep_until_refresh(long long hz) {
    struct timespec at;
    clock_gettime(CLOCK_MONOTONIC, &at);
    long long next = at.tv_nsec * hz / NS_PER_S + 1; /* a whole rate fits each second exactly */
    at.tv_sec += next / hz;
    at.tv_nsec = (next % hz * NS_PER_S + hz - 1) / hz;
    prctl(PR_SET_TIMERSLACK, 1UL);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL) == EINTR) continue;
}

int XShmPutImage(void *connection, unsigned long drawable, void *context, void *frame, int from_x, int from_y,
                 int to_x, int to_y, unsigned width, unsigned height, int notify) {
    static __typeof__(XShmPutImage) *put;
    /* Python loads libGL privately, so RTLD_NEXT would not find the real function. */
    if (put == NULL) put = dlsym(dlopen("libXext.so.6", RTLD_LAZY), __func__);
    const char *hz = getenv("RIG_REFRESH_HZ");
    if (hz != NULL) sleep_until_refresh(atoll(hz));
    return put(connection, drawable, context, frame, from_x, from_y, to_x, to_y, width, height, notify);
}

/* photodiode FD OFFSET: watches one pixel of a framebuffer file until standard input closes.
 *
 * Prints "TIME PREVIOUS COLOUR" for the first look and for each change: the change fell between the two times. */
#define _GNU_SOURCE
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    size_t offset = strtoull(arguments[2], NULL, 10);
    char *frame = mmap(NULL, offset + 4, PROT_READ, MAP_SHARED, atoi(arguments[1]), 0);
    if (frame == MAP_FAILED) return 1;
    const volatile uint32_t *pixel = (uint32_t *)(frame + offset);

    /* Where this is allowed, neither a busy machine nor the X server can make the photodiode look away. */
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 2});

    const struct timespec pause = {.tv_nsec = 250000};
    struct pollfd input = {.fd = 0, .events = POLLIN};
    uint32_t last = UINT32_MAX;
    double previous_s = now_s();
    do {
        double before_s = now_s();
        uint32_t colour = *pixel & 0xffffff;
        if (colour != last) {
            printf("%.6f %.6f %06x\n", now_s(), previous_s, colour);
            fflush(stdout);
        }
        last = colour;
        previous_s = before_s;
    } while (ppoll(&input, 1, &pause, NULL) == 0);
    return 0;
}

// Preloaded into a run, this injects a fault for as long as a file in $HOME asks for it.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int is_asked(const char *name) {
    char path[4096];
    int saved = errno;
    snprintf(path, sizeof path, "%s/%s", getenv("HOME"), name);
    int is_there = access(path, F_OK) == 0;
    errno = saved;
    return is_there;
}

// `clock-back` sets the wall clock back by an hour.
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && is_asked("clock-back")) time->tv_sec -= 3600;
    return result;
}

// `disk-full` fails every write to a file in the project. `tree-full` spares the log's folder and git's.
ssize_t write(int file, const void *bytes, size_t size) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("CHECKOUT")) == path) {
        int is_in_tree = !strstr(path, "/.unstall/") && !strstr(path, "/.git/");
        if (is_asked("disk-full") || (is_in_tree && is_asked("tree-full"))) {
            errno = ENOSPC;
            return -1;
        }
    }
    return syscall(SYS_write, file, bytes, size);
}

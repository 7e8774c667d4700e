/* An LD_PRELOAD library that raises SIGSTOP halfway through the first write to a file in the directory STOP_IN. If
   NO_TMPFILE is set, open() with O_TMPFILE fails, as on NFS or macOS. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const int mode = va_arg(arguments, int);
  va_end(arguments);
  if ((flags & O_TMPFILE) != O_TMPFILE || !getenv("NO_TMPFILE")) return openat(AT_FDCWD, path, flags, mode);
  errno = EOPNOTSUPP;
  return -1;
}

ssize_t write(int descriptor, const void* bytes, size_t count) {
  static int stopped;
  const char* directory = getenv("STOP_IN");
  char link[40], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (stopped || !directory || readlink(link, path, sizeof path - 1) < 0 ||
      strncmp(path, directory, strlen(directory)) != 0)
    return syscall(SYS_write, descriptor, bytes, count);
  stopped = 1;
  const ssize_t written = syscall(SYS_write, descriptor, bytes, count / 2);
  raise(SIGSTOP);
  return written;
}

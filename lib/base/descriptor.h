/* Keeps the library's descriptors away from 0, 1 and 2. If a program has closed one of those, its next printf
 * would otherwise write into a mailbox or a socket. */
#ifndef CREEL_LIB_BASE_DESCRIPTOR_H
#define CREEL_LIB_BASE_DESCRIPTOR_H

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#if CREEL_HAS_UNIX
/* Pass it the result of each call that opens a descriptor. It gives -1 and sets errno if either fails. */
static inline int creel_descriptor_above_standard(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;
    close(fd);
    errno = error;
    return moved;
}
#endif

#endif

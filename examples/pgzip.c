/* A parallel gzip. Blocks are compressed on a pool, and a queue of their futures both puts them back in order
 * and bounds the memory in use.
 *
 * The blocks form one deflate stream (RFC 1951), in one gzip member (RFC 1952). Each ends on a byte boundary,
 * so they can be joined as they are. Each also starts from the end of the input before it, so that little
 * compression is lost at the joins. */
#include "support.h"

#include <creel.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static const char help[] = "pgzip [--threads N] [--level N] [--stdout] [FILE]\n"
                           "Compresses FILE to FILE.gz, and keeps it; or standard input to standard output.\n"
                           "  --threads N  workers (default: one for each CPU)\n"
                           "  --level N    from 1, the fastest, to 9, the smallest (default 6)\n"
                           "  --stdout     write to standard output";

enum {
    BLOCK_SIZE = 128 * 1024,
    WINDOW_SIZE = 1 << MAX_WBITS, /* how far back deflate can refer */
    FLUSH_SIZE = 16,              /* more than ending on a byte boundary can add */
    MEMORY_LEVEL = 8,             /* zlib's default */
    BLOCKS_PER_THREAD = 4,
};

struct block {
    size_t history, size;
    unsigned char bytes[WINDOW_SIZE + BLOCK_SIZE]; /* `history` bytes of earlier input, and then its own */
};

struct piece {
    unsigned char *bytes;
    size_t size, input_size;
    uLong crc; /* of its input */
};

static void drop_piece(struct piece *piece)
{
    free(piece->bytes);
}

CREEL_DEFINE_FUTURE_WITH(piece_future, struct piece, NULL, drop_piece);

static void drop_future(piece_future **future)
{
    piece_future_release(*future);
}

CREEL_DEFINE_QUEUE_WITH(piece_queue, piece_future *, NULL, drop_future, NULL);

/* A compressor costs more to make than to reset, so each worker keeps one. */
static _Thread_local z_stream compressor;

static void open_compressor(void *level)
{
    if (deflateInit2(&compressor, *(int *)level, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        die(CREEL_NO_MEMORY);
}

static void close_compressor(void *level)
{
    (void)level;
    deflateEnd(&compressor);
}

static creel_status compress_block(struct piece *piece, void *ctx)
{
    struct block *block = ctx;
    unsigned char *input = block->bytes + block->history;
    deflateReset(&compressor);
    deflateSetDictionary(&compressor, block->bytes, (uInt)block->history);
    const size_t room = deflateBound(&compressor, block->size) + FLUSH_SIZE;
    piece->bytes = check_memory(malloc(room));
    compressor.next_in = input;
    compressor.avail_in = (uInt)block->size;
    compressor.next_out = piece->bytes;
    compressor.avail_out = (uInt)room;
    if (deflate(&compressor, Z_SYNC_FLUSH) != Z_OK || compressor.avail_out == 0) {
        drop_piece(piece); /* a task that fails keeps its result */
        return CREEL_FAILED;
    }
    piece->size = room - compressor.avail_out;
    piece->input_size = block->size;
    piece->crc = crc32(0, input, (uInt)block->size);
    return CREEL_OK;
}

struct file {
    int fd;
    const char *name;
    struct stat info;
};

struct job {
    struct file input, output;
    int interrupt_fd;
    creel_pool *pool;
    piece_queue *pieces; /* submitted, and not yet written */
    size_t most_pieces;
    uLong crc; /* of the input that has been written, as is the size */
    uint64_t input_size;
};

static creel_status report(const struct file *file)
{
    complain(file->name, strerror(errno));
    return CREEL_SYSTEM;
}

/* A stop event ends only creel's own waits. Its descriptor lets it end this one. */
static creel_status await_file(const struct job *job, const struct file *file, short events)
{
    struct pollfd polled[] = {{.fd = job->interrupt_fd, .events = POLLIN},
                              {.fd = file->fd, .events = events}};
    if (poll(polled, 2, -1) < 0)
        return report(file);
    return polled[0].revents ? CREEL_CANCELLED : CREEL_OK;
}

/* The block is left short only at the end of the input. */
static creel_status fill_block(const struct job *job, struct block *block)
{
    for (ssize_t got = 1; got > 0 && block->size < BLOCK_SIZE; block->size += (size_t)got) {
        const creel_status status = await_file(job, &job->input, POLLIN);
        if (status != CREEL_OK)
            return status;
        got = read(job->input.fd, block->bytes + block->history + block->size, BLOCK_SIZE - block->size);
        if (got < 0)
            return report(&job->input);
    }
    return CREEL_OK;
}

/* A pipe that polls as writable takes only PIPE_BUF bytes for certain without blocking. */
static creel_status write_bytes(const struct job *job, const unsigned char *bytes, size_t size)
{
    const size_t most = S_ISREG(job->output.info.st_mode) ? SIZE_MAX : PIPE_BUF;
    while (size > 0) {
        const creel_status status = await_file(job, &job->output, POLLOUT);
        if (status != CREEL_OK)
            return status;
        const ssize_t written = write(job->output.fd, bytes, size < most ? size : most);
        if (written < 0)
            return report(&job->output);
        bytes += written;
        size -= (size_t)written;
    }
    return CREEL_OK;
}

/* Writes the oldest pieces, waiting for each, until only `left` remain. */
static creel_status write_pieces(struct job *job, size_t left)
{
    creel_status status = CREEL_OK;
    while (status == CREEL_OK && piece_queue_size(job->pieces) > left) {
        piece_future *future;
        struct piece piece;
        check(piece_queue_get(job->pieces, &future, CREEL_NOWAIT));
        status = piece_future_take(future, &piece, CREEL_FOREVER);
        piece_future_release(future);
        if (status == CREEL_CANCELLED)
            break;
        check(status);
        job->crc = crc32_combine(job->crc, piece.crc, (z_off_t)piece.input_size);
        job->input_size += piece.input_size;
        status = write_bytes(job, piece.bytes, piece.size);
        drop_piece(&piece);
    }
    return status;
}

/* `before` is NULL for the first block, and otherwise full. */
static struct block *new_block(const struct block *before)
{
    struct block *block = check_memory(malloc(sizeof *block));
    block->size = 0;
    block->history = before ? WINDOW_SIZE : 0;
    if (before)
        memcpy(block->bytes, before->bytes + before->history + BLOCK_SIZE - WINDOW_SIZE, WINDOW_SIZE);
    return block;
}

static creel_status write_blocks(struct job *job)
{
    creel_status status = CREEL_OK;
    struct block *block = new_block(NULL);
    while (block && status == CREEL_OK && (status = fill_block(job, block)) == CREEL_OK && block->size > 0) {
        /* The task frees its block, whether it runs or is cancelled. */
        const piece_future_task task = {.run = compress_block, .ctx = block, .drop = free};
        block = block->size == BLOCK_SIZE ? new_block(block) : NULL;
        piece_future *future;
        check(piece_future_submit(job->pool, &task, &future, CREEL_NOWAIT));
        check(piece_queue_put(job->pieces, future, CREEL_NOWAIT));
        status = write_pieces(job, job->most_pieces - 1);
    }
    free(block);
    return status == CREEL_OK ? write_pieces(job, 0) : status;
}

/* Only success writes the trailer, and gzip refuses a stream that has none. */
static creel_status write_stream(struct job *job)
{
    /* The magic number, the deflate method, no flags, time or hint of the level, and Unix. */
    static const unsigned char header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    creel_status status = write_bytes(job, header, sizeof header);
    if (status == CREEL_OK)
        status = write_blocks(job);
    /* An empty deflate block that is marked as the last, and then two little-endian numbers. */
    unsigned char trailer[10] = {0x03, 0x00};
    for (int i = 0; i < 4; i++) {
        trailer[2 + i] = (unsigned char)(job->crc >> 8 * i);
        trailer[6 + i] = (unsigned char)(job->input_size >> 8 * i);
    }
    return status == CREEL_OK ? write_bytes(job, trailer, sizeof trailer) : status;
}

static creel_status compress_file(struct job *job, size_t threads, int level)
{
    const creel_pool_options options = {.threads = threads,
                                        .name = "pgzip",
                                        .on_start = open_compressor,
                                        .on_stop = close_compressor,
                                        .ctx = &level};
    creel_pool_stats stats;
    check(creel_pool_create(&job->pool, &options));
    check(creel_pool_get_stats(job->pool, &stats));
    job->most_pieces = BLOCKS_PER_THREAD * stats.threads;
    check(piece_queue_create(&job->pieces, NULL));

    const creel_status status = write_stream(job);

    check(creel_pool_cancel(job->pool));
    creel_pool_destroy(job->pool);
    piece_queue_destroy(job->pieces);
    return status;
}

static _Noreturn void give_up(const char *name, int error)
{
    complain(name, strerror(error));
    exit(EXIT_FAILURE);
}

static struct file describe_file(int fd, const char *name)
{
    struct file file = {.fd = fd, .name = name};
    if (fd < 0 || fstat(fd, &file.info) != 0)
        give_up(name, errno);
    if (S_ISDIR(file.info.st_mode))
        give_up(name, EISDIR);
    return file;
}

/* A new file has this name until it is whole, so that not even SIGKILL leaves a part of it as FILE.gz. */
static char *draft_name;

static void remove_draft(void)
{
    if (draft_name)
        unlink(draft_name);
    free(draft_name);
}

static struct file open_draft(const char *name)
{
    char *pattern;
    struct stat existing;
    if (lstat(name, &existing) == 0)
        give_up(name, EEXIST);
    if (asprintf(&pattern, "%s.XXXXXX", name) < 0 || atexit(remove_draft) != 0)
        die(CREEL_NO_MEMORY);
    const struct file draft = describe_file(mkstemp(pattern), name);
    draft_name = pattern;
    return draft;
}

/* Some file systems have no permissions to set. There, as after any failure to, the file stays private. */
static creel_status publish_draft(const struct job *job)
{
    (void)fchmod(job->output.fd, job->input.info.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    if (close(job->output.fd) != 0 || rename(draft_name, job->output.name) != 0)
        return report(&job->output);
    free(draft_name);
    draft_name = NULL;
    return CREEL_OK;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"threads", required_argument, NULL, 'n'},
                                            {"level", required_argument, NULL, 'l'},
                                            {"stdout", no_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    size_t threads = 0;
    int level = 6;
    bool to_stdout = false;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'n')
            threads = parse_number("--threads", optarg, 1, MAX_THREADS);
        else if (option == 'l')
            level = (int)parse_number("--level", optarg, Z_BEST_SPEED, Z_BEST_COMPRESSION);
        else if (option == 'c')
            to_stdout = true;
        else
            usage(option, help);
    }
    if (argc - optind > 1)
        usage('?', help);
    const char *path = optind < argc && strcmp(argv[optind], "-") != 0 ? argv[optind] : NULL;
    static char *output_name;
    if (path && !to_stdout && asprintf(&output_name, "%s.gz", path) < 0)
        die(CREEL_NO_MEMORY);
    if (!output_name && isatty(STDOUT_FILENO))
        errx(EXIT_USAGE, "standard output is a terminal; redirect it, or name a file");

    /* Opening a FIFO can block, so Ctrl-C keeps its usual effect until there is a draft to remove. */
    struct job job = {0};
    job.input = describe_file(path ? open(path, O_RDONLY) : STDIN_FILENO, path ? path : "standard input");
    creel_event *interrupt = catch_interrupts();
    job.output = output_name ? open_draft(output_name) : describe_file(STDOUT_FILENO, "standard output");
    check(creel_event_fd(interrupt, &job.interrupt_fd));
    /* A closed pipe, or a file at its size limit, then fails a write as a full disk does. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    creel_status status = compress_file(&job, threads, level);
    if (status == CREEL_OK && output_name)
        status = publish_draft(&job);
    if (status == CREEL_CANCELLED)
        complain(job.output.name, output_name ? "interrupted; not written" : "interrupted; incomplete");
    ignore_interrupts();
    free(output_name);
    if (status == CREEL_CANCELLED)
        return EXIT_INTERRUPTED;
    return status == CREEL_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* A table in SQLite, as a queue that must survive a power cut has it: WAL, and synchronous=FULL. */
#include "channel.h"

#include <sqlite3.h>
#include <unistd.h>

/* Enough commits for a checkpoint. From then on the log is written over, which syncs faster than growing. */
enum { WARM_UP_COMMITS = 1200 };

static sqlite3 *database;
static sqlite3_stmt *insert, *begin, *commit;

static void execute(const char *statements)
{
    CHECK(sqlite3_exec(database, statements, NULL, NULL, NULL) == SQLITE_OK);
}

static sqlite3_stmt *prepare(const char *text)
{
    sqlite3_stmt *statement;
    CHECK(sqlite3_prepare_v2(database, text, -1, &statement, NULL) == SQLITE_OK);
    return statement;
}

static void run(sqlite3_stmt *statement)
{
    CHECK(sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK);
}

static void attach(void)
{
    CHECK(sqlite3_open_v2(channel_path(), &database,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                          NULL) == SQLITE_OK);
    CHECK(sqlite3_busy_timeout(database, 600000) == SQLITE_OK);
    CHECK(sqlite3_file_control(database, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1}) == SQLITE_OK);
    execute("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, body BLOB)");
    insert = prepare("INSERT INTO jobs (body) VALUES (?)");
    begin = prepare("BEGIN IMMEDIATE");
    commit = prepare("COMMIT");
}

/* A connection must not be carried across a fork. */
static void detach(void)
{
    sqlite3_finalize(insert);
    sqlite3_finalize(begin);
    sqlite3_finalize(commit);
    CHECK(sqlite3_close(database) == SQLITE_OK);
}

static void send_one(const void *message, size_t size)
{
    CHECK(sqlite3_bind_blob(insert, 1, message, (int)size, SQLITE_STATIC) == SQLITE_OK);
    run(insert);
}

static void send_batch(const void *messages, size_t size, size_t count)
{
    run(begin);
    for (size_t i = 0; i < count; i++)
        send_one((const char *)messages + i * size, size);
    run(commit);
}

static void create(size_t size, size_t depth)
{
    (void)size, (void)depth;
    attach();
    execute("PRAGMA synchronous=NORMAL");
    for (int i = 0; i < WARM_UP_COMMITS; i++)
        send_one("", 0);
    execute("DELETE FROM jobs; PRAGMA wal_checkpoint(RESTART)");
    send_one("", 0); /* It starts the log again, so the next connection has little to read. */
    execute("DELETE FROM jobs");
    detach();
}

static size_t count_stored(void)
{
    attach();
    sqlite3_stmt *select = prepare("SELECT count(*) FROM jobs");
    CHECK(sqlite3_step(select) == SQLITE_ROW);
    const size_t count = (size_t)sqlite3_column_int64(select, 0);
    sqlite3_finalize(select);
    detach();
    return count;
}

static void destroy(void)
{
    const char *const endings[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char path[128];
        snprintf(path, sizeof path, "%s%s", channel_path(), endings[i]);
        unlink(path);
    }
}

const channel sqlite_channel = {"SQLite", create, attach, send_one, NULL, destroy, send_batch, count_stored};

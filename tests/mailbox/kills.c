/* usage: kills [COUNT]
 * Kills producers and consumers at random, COUNT times, and stops and continues others. Then every message
 * whose put returned must have been seen whole, and none after its done had returned. Creators are killed
 * too. */
#include "mailbox/messages.h"
#include "mailbox/scratch.h"
#include "mailbox/standalone.h"
#include "sync/futex.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PRODUCERS = 2, WORKERS = 5, MOST_MESSAGES = 1 << 27, LARGEST = 700, SECONDS_FOR_ONE = 120 };
enum { WAS_PUT = 1, WAS_SEEN = 2, WAS_DONE = 4 };

/* Shared by all the processes, and so the witness to what the dead had been told. */
static struct {
    _Atomic uint64_t next_number, redeliveries;
    _Atomic uint64_t calls[WORKERS];
    _Atomic uint8_t facts[MOST_MESSAGES];
} * books;

static scratch_name file;
static uint64_t seed = 1;

static size_t draw(size_t bound)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (size_t)(seed >> 33) % bound;
}

static size_t size_of(uint64_t number)
{
    return sizeof number + (size_t)(number % 8 ? number % 60 : number % (LARGEST - sizeof number));
}

static void produce(creel_mailbox *mailbox)
{
    unsigned char messages[3][LARGEST];
    creel_key batch[3];
    const size_t count = 1 + draw(3);
    const uint64_t first = atomic_fetch_add(&books->next_number, count);
    REQUIRE(first + count <= MOST_MESSAGES);
    for (size_t i = 0; i < count; i++) {
        const uint64_t number = first + i;
        memcpy(messages[i], &number, sizeof number);
        fill_pattern(messages[i] + sizeof number, size_of(number) - sizeof number, number);
        batch[i] = creel_bytes(messages[i], size_of(number));
    }
    REQUIRE_OK(creel_mailbox_put_many(mailbox, batch, count, NULL, CREEL_FOREVER));
    for (size_t i = 0; i < count; i++)
        books->facts[first + i] |= WAS_PUT;
}

static void consume(creel_mailbox *mailbox)
{
    unsigned char message[LARGEST];
    creel_receipt receipt;
    const creel_status status = creel_mailbox_get(mailbox, message, sizeof message, &receipt, CREEL_FOREVER);
    if (status == CREEL_CLOSED)
        _exit(0);
    REQUIRE_OK(status);
    uint64_t number;
    memcpy(&number, message, sizeof number);
    REQUIRE(number < books->next_number && receipt.size == size_of(number));
    REQUIRE(has_pattern(message + sizeof number, size_of(number) - sizeof number, number));
    const uint8_t facts = books->facts[number];
    REQUIRE(!(facts & WAS_DONE) && (receipt.deliveries > 1 || !(facts & WAS_SEEN)));
    if (draw(16) == 0) {
        REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipt));
        return;
    }
    books->redeliveries += (facts & WAS_SEEN) != 0;
    books->facts[number] |= WAS_SEEN;
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt)); /* nobody has taken it from a stopped process */
    books->facts[number] |= WAS_DONE;
}

static pid_t fork_dependent(void)
{
    const pid_t parent = getpid(), child = fork();
    REQUIRE(child >= 0);
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(1);
    return child;
}

static pid_t start_worker(size_t index)
{
    const pid_t child = fork_dependent();
    if (child != 0)
        return child;
    for (creel_mailbox *mailbox = open_existing(file.path);; books->calls[index]++)
        (index < PRODUCERS ? produce : consume)(mailbox);
}

/* A worker that had ended by itself had failed. */
static void kill_worker(pid_t worker)
{
    int status;
    REQUIRE(kill(worker, SIGKILL) == 0 && waitpid(worker, &status, 0) == worker);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static uint64_t calls_so_far(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < WORKERS; i++)
        sum += books->calls[i];
    return sum;
}

static void kill_at_random(pid_t *workers, uint64_t kills)
{
    for (uint64_t i = 0; i < kills; i++) {
        snprintf(trial, sizeof trial, "kill %" PRIu64, i);
        alarm(SECONDS_FOR_ONE);
        const uint64_t before = calls_so_far();
        do /* a hang shows as no progress */
            creel_nap((int64_t)draw(300000));
        while (calls_so_far() == before);

        const pid_t stopped = i % 8 == 0 ? workers[draw(WORKERS)] : 0;
        if (stopped)
            REQUIRE_EQ(kill(stopped, SIGSTOP), 0);
        const size_t victim = draw(WORKERS);
        kill_worker(workers[victim]);
        if (stopped && stopped != workers[victim]) {
            creel_nap(i % 512 == 0 ? 120 * CREEL_MILLISECOND : CREEL_MILLISECOND);
            REQUIRE_EQ(kill(stopped, SIGCONT), 0);
        }
        workers[victim] = start_worker(victim);
    }
}

static void finish_and_audit(creel_mailbox *mailbox, const pid_t *workers)
{
    snprintf(trial, sizeof trial, "the end");
    for (size_t i = 0; i < PRODUCERS; i++)
        kill_worker(workers[i]);
    REQUIRE_OK(creel_mailbox_seal(mailbox));
    for (size_t i = PRODUCERS; i < WORKERS; i++) {
        int status;
        REQUIRE(waitpid(workers[i], &status, 0) == workers[i] && status == 0);
    }
    uint64_t seen = 0;
    for (uint64_t number = 0; number < books->next_number; number++) {
        REQUIRE(!(books->facts[number] & WAS_PUT) || books->facts[number] & WAS_SEEN);
        seen += (books->facts[number] & WAS_SEEN) != 0;
    }
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.put == seen && stats.done == seen && stats.used == 0);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
}

static _Noreturn void create_for_ever(const creel_mailbox_options *options)
{
    for (;;) {
        creel_mailbox *mailbox;
        unlink(file.path);
        books->calls[0]++;
        REQUIRE_OK(creel_mailbox_open(&mailbox, file.path, options));
        creel_mailbox_destroy(mailbox);
    }
}

/* boostorg/interprocess 128, eclipse-iceoryx/iceoryx2 1584 */
static void kill_creators(uint64_t count)
{
    snprintf(trial, sizeof trial, "a killed creator");
    const creel_mailbox_options options = {.capacity = 1 << 18};
    for (uint64_t i = 0; i < count; i++) {
        alarm(SECONDS_FOR_ONE);
        creel_mailbox *mailbox;
        const uint64_t before = books->calls[0];
        const pid_t creator = fork_dependent();
        if (creator == 0)
            create_for_ever(&options);
        do
            creel_nap((int64_t)draw(500000));
        while (books->calls[0] == before);
        kill_worker(creator);
        REQUIRE_OK(creel_mailbox_open(&mailbox, file.path, &options));
        put_text(mailbox, "works");
        finish_text(mailbox, "works");
        creel_mailbox_destroy(mailbox);
    }
}

int main(int argc, char **argv)
{
    const uint64_t kills = count_argument(argc, argv, 300);
    books =
        mmap(NULL, sizeof *books, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(books != MAP_FAILED);
    file = scratch_file("killed");
    creel_mailbox *mailbox = open_fresh(
        file.path, (creel_mailbox_options){.capacity = 1 << 16, .max_taken = 64, .max_message = LARGEST});
    pid_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        workers[i] = start_worker(i);
    kill_at_random(workers, kills);
    finish_and_audit(mailbox, workers);
    printf("%" PRIu64 " kills: %" PRIu64 " messages, none lost or torn, and %" PRIu64
           " seen again after a death\n",
           kills, stats_of(mailbox).put, (uint64_t)books->redeliveries);
    creel_mailbox_destroy(mailbox);
    kill_creators(kills / 20);
    printf("%" PRIu64 " creators killed, and the next open worked\n", kills / 20);
    return 0;
}

#include "sync/contest.h"

/* The standby keeps its role until this many alarms have passed with nobody woken, so that a busy object does
 * not nudge a new one for each wake-up. The first alarm may have been set before the last wake-up, so only
 * the second proves a whole quiet period. */
enum { ALARMS_AFTER_WAKE_UP = 2 };

void creel_contest_init(creel_contest *contest, int64_t patience_ns)
{
    *contest = (creel_contest){.patience_ns = patience_ns};
    creel_waitq_init(&contest->waiters);
}

void creel_contest_destroy(creel_contest *contest)
{
    creel_waitq_destroy(&contest->waiters);
}

static creel_contender *contender_of(creel_waiter *waiter)
{
    return waiter ? CREEL_CONTAINER_OF(waiter, creel_contender, waiter) : NULL;
}

creel_contender *creel_contest_first(const creel_contest *contest)
{
    return contender_of(creel_waitq_first(&contest->waiters));
}

static creel_contender *next_contender(const creel_contender *contender)
{
    return contender_of(creel_waitq_next(&contender->waiter));
}

static void unlist_contender(creel_contest *contest, creel_contender *contender)
{
    contender->is_listed = false;
    if (contest->standby == contender)
        contest->standby = NULL;
}

static void claim_contender(creel_contest *contest, creel_contender *contender, creel_wakeups *wakeups)
{
    creel_waiter_claim(&contender->waiter, wakeups);
    unlist_contender(contest, contender);
    contest->alarms_left = ALARMS_AFTER_WAKE_UP;
}

static void appoint_standby(creel_contest *contest, creel_contender *contender, int64_t from)
{
    CREEL_ASSERT(contender->is_listed);
    contest->standby = contender;
    contest->alarm = creel_time_add(from, contest->patience_ns);
}

static bool awaits_favoured(const creel_contest *contest)
{
    return contest->favoured && !contest->favoured->is_listed;
}

/* The present standby will do if its alarm is soon enough. Otherwise the last in line is chosen, because a
 * standby loses its role when it is woken for work, and that one is woken last. */
void creel_contest_cover(creel_contest *contest, int64_t due, const creel_contender *keeper,
                         creel_contender *volunteer)
{
    if (contest->standby && contest->standby != keeper &&
        contest->alarm <= creel_time_add(due, contest->patience_ns))
        return;
    contest->standby = NULL;
    if (volunteer && volunteer != keeper) {
        appoint_standby(contest, volunteer, due);
        return;
    }
    const creel_link *head = &contest->waiters.waiters;
    for (creel_link *link = head->previous; link != head && !contest->standby; link = link->previous) {
        creel_contender *candidate = CREEL_CONTAINER_OF(link, creel_contender, waiter.link);
        if (!keeper || candidate != keeper) {
            appoint_standby(contest, candidate, due);
            creel_waiter_nudge(&candidate->waiter);
        }
    }
}

/* The favoured contender's need is reserved whether or not it is awake, so it is never counted in `awake`. */
static void claim_for_work(creel_contest *contest, size_t work, creel_wakeups *wakeups)
{
    if (contest->favoured && contest->favoured->is_listed && contest->favoured->need <= work) {
        claim_contender(contest, contest->favoured, wakeups);
        contest->favour_ends = creel_now() + contest->patience_ns;
    }
    size_t left = creel_contest_unreserved(contest, work, NULL);
    left -= creel_min(left, contest->awake_need);
    for (creel_contender *first; (first = creel_contest_first(contest)) && first->need <= left;) {
        claim_contender(contest, first, wakeups);
        left -= first->need;
        first->is_counted = true;
        first->epoch = contest->epoch;
        contest->awake++;
        contest->awake_need += first->need;
    }
}

void creel_contest_offer(creel_contest *contest, size_t work, creel_wakeups *wakeups)
{
    if (work == 0 || contest->waiters.count == 0)
        return;
    if (work == CREEL_ENDLESS_WORK) {
        for (creel_contender *first; (first = creel_contest_first(contest));)
            claim_contender(contest, first, wakeups);
        return;
    }
    claim_for_work(contest, work, wakeups);
    if (contest->waiters.count > 0 && (contest->awake > 0 || awaits_favoured(contest)))
        creel_contest_cover(contest, creel_now(), NULL, NULL);
}

size_t creel_contest_unreserved_now(const creel_contest *contest, size_t work)
{
    const creel_contender *favoured = contest->favoured;
    if (!favoured || favoured->need == 1 || (!favoured->is_listed && creel_has_passed(contest->favour_ends)))
        return work;
    return creel_contest_unreserved(contest, work, NULL);
}

void creel_contest_overtaken(creel_contest *contest, creel_contender *contender)
{
    const creel_contender *rival = contest->favoured ? contest->favoured : creel_contest_first(contest);
    if (rival && rival->waiter.ticket < contender->waiter.ticket)
        return;
    if (creel_now() - contender->since >= CREEL_FAVOUR_AFTER_NS)
        contest->favoured = contender;
}

/* A thread that is about to sleep takes the role at no cost, where a sleeping one would have to be nudged. So
 * it also takes over from a standby that is next or second in line, and will soon be claimed. */
static bool needs_new_standby(const creel_contest *contest)
{
    const creel_contender *first = creel_contest_first(contest);
    if (contest->standby)
        return contest->standby == first || contest->standby == next_contender(first);
    return awaits_favoured(contest) || contest->awake > 0 || (contest->alarms_left > 0 && first);
}

bool creel_contest_arrive(creel_contest *contest, creel_contender *contender)
{
    if (contender->waiter.ticket > 0)
        return false;
    creel_waitq_draw_ticket(&contest->waiters, &contender->waiter);
    contender->since = creel_now();
    return true;
}

void creel_contest_enqueuing(creel_contest *contest, creel_contender *contender)
{
    creel_contest_arrive(contest, contender);
    contender->is_listed = true;
    if (needs_new_standby(contest)) {
        /* Woken threads get no more time because the role has changed hands. */
        const int64_t alarm =
            contest->standby && contest->waiters.in_flight > 0 ? contest->alarm : CREEL_NEVER;
        appoint_standby(contest, contender, creel_now());
        contest->alarm = creel_earlier(contest->alarm, alarm);
    }
}

void creel_contest_dequeued(creel_contest *contest, creel_contender *contender)
{
    unlist_contender(contest, contender);
    if (contender->is_counted && contender->epoch == contest->epoch) {
        CREEL_ASSERT(contest->awake > 0 && contest->awake_need >= contender->need);
        contest->awake--;
        contest->awake_need -= contender->need;
    }
    contender->is_counted = false;
}

bool creel_contest_check_alarm(creel_contest *contest, const creel_contender *contender)
{
    if (!creel_has_passed(creel_contest_alarm(contest, contender)))
        return false;
    contest->standby = NULL;
    contest->alarms_left -= contest->alarms_left > 0;
    contest->epoch++;
    contest->awake = contest->awake_need = 0;
    if (awaits_favoured(contest))
        contest->favoured = NULL;
    return true;
}

creel_status creel_contest_wait(creel_contest *contest, creel_mutex *mutex, creel_contender *contender,
                                int64_t deadline, creel_cancelled_fn cancelled)
{
    if (creel_has_passed(deadline))
        return CREEL_TIMEOUT;
    creel_contest_enqueuing(contest, contender);
    creel_status status;
    do {
        const int64_t wake_at = creel_earlier(deadline, creel_contest_alarm(contest, contender));
        status = creel_waitq_wait(&contest->waiters, mutex, &contender->waiter, wake_at, cancelled);
        if (status == CREEL_TIMEOUT && creel_contest_check_alarm(contest, contender))
            status = CREEL_OK;
    } while (status == CREEL_TIMEOUT && !creel_has_passed(deadline));
    creel_contest_dequeued(contest, contender);
    return status;
}

static void contest_call_cancelled(creel_waiter *waiter)
{
    creel_contest_call *call = CREEL_CONTAINER_OF(waiter, creel_contest_call, contender.waiter);
    creel_contest_dequeued(call->contest, &call->contender);
    creel_contest_withdraw(call->contest, &call->contender);
    call->cancelled(call);
}

creel_status creel_contest_await(creel_contest *contest, creel_mutex *mutex, creel_contest_call *call)
{
    CREEL_ASSERT_HELD(mutex);
    creel_contender *contender = &call->contender;
    call->contest = contest;
    contender->need = 1;
    creel_status status = CREEL_OK;
    while (status != CREEL_CANCELLED) {
        const size_t work = call->look(call);
        /* This may take the favour from a later waiter, and the work that was reserved for that one. */
        if (contender->waiter.claimed && creel_contest_unreserved(contest, work, contender) == 0)
            creel_contest_overtaken(contest, contender);
        if (creel_contest_unreserved(contest, work, contender) > 0 || creel_has_passed(call->deadline)) {
            status = work > 0 ? CREEL_OK : CREEL_TIMEOUT;
            break;
        }
        status = creel_contest_wait(contest, mutex, contender, call->deadline, contest_call_cancelled);
    }
    creel_contest_withdraw(contest, contender);
    CREEL_ASSERT(!contender->is_listed && contest->standby != contender);
    return status;
}

#include "tasks/invariants.h"

#include "support/require.h"
#include "tasks/job.h"

static size_t count_links(const creel_link *head)
{
    size_t count = 0;
    REQUIRE(head->next->previous == head);
    CREEL_FOR_EACH_LINK (link, head) {
        REQUIRE(link->next->previous == link);
        count++;
    }
    return count;
}

/* The jobs are in the order of their turns, and each turn comes before the ring runs out. */
static void require_jobs_in_turn(const creel_pool *pool)
{
    uint32_t earlier = 0;
    CREEL_FOR_EACH_LINK (link, &pool->jobs) {
        const creel_job *job = CREEL_CONTAINER_OF(link, creel_job, link);
        const uint32_t ahead = job->turn - (uint32_t)pool->ring_started;
        REQUIRE(job->pool == pool && earlier <= ahead && ahead <= pool->ring.count);
        earlier = ahead;
    }
}

static void require_frames_nested(const creel_pool *pool)
{
    CREEL_FOR_EACH_LINK (link, &pool->frames) {
        const creel_frame *frame = CREEL_CONTAINER_OF(link, creel_frame, link);
        REQUIRE(frame->pool == pool && frame->stop);
        REQUIRE(!frame->outer || frame->outer->thread == frame->thread);
        REQUIRE(!frame->group || frame->group->pool == pool);
    }
}

void require_sound_pool(creel_pool *pool)
{
    creel_mutex_lock(&pool->mutex);
    REQUIRE_EQ(pool->waiting, pool->ring.count + count_links(&pool->jobs));
    REQUIRE_EQ(pool->submitted,
               pool->waiting + pool->running + pool->succeeded + pool->failed + pool->cancelled);
    REQUIRE(pool->unfinished >= pool->waiting + pool->running);
    REQUIRE(pool->unfinished > 0 || pool->joiners.count == 0);
    REQUIRE(pool->running <= count_links(&pool->frames));
    REQUIRE(pool->threads <= pool->serving && pool->serving <= count_links(&pool->workers));
    REQUIRE(pool->is_closed || !pool->is_cancelled);
    require_jobs_in_turn(pool);
    require_frames_nested(pool);
    creel_mutex_unlock(&pool->mutex);
}

/* Each waiting member is waiting in the pool too, and a cancel has reached every running one. */
void require_sound_group(creel_group *group)
{
    creel_mutex_lock(&group->pool->mutex);
    REQUIRE(count_links(&group->waiting) <= count_links(&group->pool->jobs));
    CREEL_FOR_EACH_LINK (link, &group->waiting) {
        const creel_member *member = CREEL_CONTAINER_OF(link, creel_member, link);
        REQUIRE(member->group == group && member->job.next);
    }
    CREEL_FOR_EACH_LINK (link, &group->frames) {
        const creel_frame *frame = CREEL_CONTAINER_OF(link, creel_frame, group_link);
        REQUIRE(frame->group == group);
        REQUIRE(!frame->stop || !creel_group_is_cancelled(group) || creel_event_is_set(frame->stop));
    }
    REQUIRE(!creel_group_is_idle(group) || group->waiters.count + group->helpers.count == 0);
    creel_mutex_unlock(&group->pool->mutex);
}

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
        REQUIRE(!frame->dependent || frame->dependent->outer == frame);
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

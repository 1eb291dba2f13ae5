#include "base/memory.h"
#include "sync/atomic.h"
#include "sync/nest.h"

struct box {
    creel_refcount references;
    size_t size;
    void (*finalize)(void *box);
    _Alignas(max_align_t) unsigned char contents[];
};

static struct box *header_of(const void *box)
{
    return CREEL_CONTAINER_OF(box, struct box, contents);
}

void *creel_box_new(size_t size, void (*finalize)(void *box))
{
    struct box *header = creel_alloc_zeroed(creel_size_add(sizeof *header, size));
    if (!header)
        return NULL;
    atomic_init(&header->references, 1);
    header->size = size;
    header->finalize = finalize;
    return header->contents;
}

void *creel_box_retain(void *box)
{
    if (box)
        creel_refcount_retain(&header_of(box)->references);
    return box;
}

void creel_box_release(void *box)
{
    if (!box || !creel_refcount_release(&header_of(box)->references))
        return;
    struct box *header = header_of(box);
    if (header->finalize)
        creel_nest(header->finalize, box); /* it may release the next box of a long list */
    creel_free(header);
}

size_t creel_box_size(const void *box)
{
    return box ? header_of(box)->size : 0;
}

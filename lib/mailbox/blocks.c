#include "mailbox/blocks.h"

#if CREEL_HAS_MAILBOX_FILES

enum {
    TAG_KIND_BITS = 2,
    TAG_CHECK_SHIFT = 33,
    BYTES_AFTER_HEAD = CREEL_FILE_BLOCK - sizeof(creel_file_head)
};

/* For a given `hash` this is a bijection, so a change to any one word changes the result. */
static CREEL_INLINE uint64_t tag_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B185EBCA87);
    return hash ^ hash >> 32;
}

static CREEL_INLINE uint64_t link_hash(const creel_file_layout *layout, uint32_t block, uint32_t next,
                                       uint64_t id)
{
    return tag_mix(tag_mix(layout->header.salt, id), (uint64_t)block << 32 | next);
}

static CREEL_INLINE uint64_t head_signature(const creel_file_layout *layout, uint32_t block, uint32_t next,
                                            const creel_file_head *head)
{
    return tag_mix(tag_mix(link_hash(layout, block, next, head->id), head->size), head->checksum);
}

static CREEL_INLINE uint64_t make_tag(creel_block_kind kind, uint32_t next, uint64_t hash)
{
    return hash >> TAG_CHECK_SHIFT << TAG_CHECK_SHIFT | (uint64_t)next << TAG_KIND_BITS | kind;
}

static CREEL_INLINE uint32_t next_in_tag(uint64_t tag)
{
    return (uint32_t)(tag >> TAG_KIND_BITS) & INT32_MAX;
}

static CREEL_INLINE uint64_t tag_of_block(const creel_file_layout *layout, uint32_t block)
{
    return creel_file_mark_read(&creel_file_block_at(layout, block)->tag);
}

static CREEL_INLINE uint64_t vacant_tag(const creel_file_layout *layout, uint32_t block)
{
    return make_tag(CREEL_BLOCK_VACANT, block, link_hash(layout, block, block, 0));
}

/* What ties a message's later blocks to it. The id alone would not do. A put that is killed leaves its id and
 * its blocks to the next, and a cut could then mix the sectors of the two. */
static CREEL_INLINE uint64_t chain_seed(const creel_file_layout *layout, const creel_file_head *head)
{
    return tag_mix(layout->header.salt, head->id ^ head->checksum);
}

static CREEL_INLINE uint64_t later_tag(uint64_t seed, uint32_t block, uint32_t next)
{
    return make_tag(CREEL_BLOCK_LATER, next, tag_mix(seed, (uint64_t)block << 32 | next));
}

creel_block_kind creel_block_kind_of(const creel_file_layout *layout, uint32_t block)
{
    const uint64_t tag = tag_of_block(layout, block);
    const creel_block_kind kind = (creel_block_kind)(tag % (1U << TAG_KIND_BITS));
    const bool is_valid = kind == CREEL_BLOCK_VACANT
                              ? tag == vacant_tag(layout, block)
                              : next_in_tag(tag) < layout->block_count || layout->is_cut_short;
    return is_valid ? kind : CREEL_BLOCK_DAMAGED;
}

void creel_block_vacate(const creel_file_layout *layout, uint32_t block)
{
    creel_file_tag_set(&creel_file_block_at(layout, block)->tag, vacant_tag(layout, block));
    creel_file_fence_writes();
}

bool creel_block_read_head(const creel_file_layout *layout, uint32_t block, creel_file_head *head)
{
    if (block >= layout->block_count)
        return false;
    const uint64_t tag = tag_of_block(layout, block);
    creel_file_fence_reads();
    *head = creel_file_block_at(layout, block)->head;
    const uint64_t signature = head_signature(layout, block, next_in_tag(tag), head);
    return head->signature == signature && tag == make_tag(CREEL_BLOCK_FIRST, next_in_tag(tag), signature) &&
           head->size <= layout->header.max_message;
}

bool creel_block_is_whole_message(const creel_file_layout *layout, uint32_t block, uint64_t id)
{
    return block < layout->block_count && creel_file_block_at(layout, block)->head.id == id &&
           make_tag(CREEL_BLOCK_FIRST, block, tag_of_block(layout, block)) == tag_of_block(layout, block);
}

/* If `*block` is a later block of the message, returns it and moves on to the next. Otherwise NULL. */
static CREEL_INLINE const creel_file_block *follow_chain(const creel_file_layout *layout, uint64_t seed,
                                                         uint32_t *block)
{
    const uint32_t here = *block;
    if (here >= layout->block_count)
        return NULL;
    const creel_file_block *found = creel_file_block_at(layout, here);
    const uint64_t tag = creel_file_mark_read(&found->tag);
    /* Most blocks are followed by their neighbour. Guessing so lets the processor go on before the tag comes.
     */
    *block = here + 1;
    if (CREEL_LIKELY(tag == later_tag(seed, here, here + 1)))
        return found;
    *block = next_in_tag(tag);
    return tag == later_tag(seed, here, *block) ? found : NULL;
}

uint32_t creel_block_after(const creel_file_layout *layout, uint32_t block, const creel_file_head *head)
{
    const uint32_t next = next_in_tag(tag_of_block(layout, block));
    return follow_chain(layout, chain_seed(layout, head), &(uint32_t){next}) ? next : CREEL_NO_BLOCK;
}

/* Copies what is `left` of a body, up to `room`. Given a small bound on its size, GCC turns memcpy into an
 * instruction that is slow to start, so the pieces have a constant size. */
static CREEL_INLINE void copy_block_bytes(unsigned char *to, const unsigned char *from, size_t left,
                                          size_t room)
{
    if (left >= room) {
        memcpy(to, from, room);
        return;
    }
    size_t at = 0;
    for (; left - at >= 16; at += 16)
        memcpy(to + at, from + at, 16);
    if (at < left)
        memcpy(to + at, from + at, left - at);
}

/* The system may write a sector to disk at any moment. So while a block's bytes change, it has a tag that
 * belongs to no message: not the one that it is leaving, nor the one that it is joining. */
static CREEL_INLINE creel_file_block *begin_block(const creel_file_layout *layout, uint32_t block)
{
    creel_file_block *to = creel_file_block_at(layout, block);
    creel_file_tag_set(&to->tag, make_tag(CREEL_BLOCK_LATER, 0, 0));
    return to;
}

bool creel_blocks_write(const creel_file_layout *layout, uint64_t position, const creel_file_head *head,
                        const void *body)
{
    const uint32_t count = creel_file_blocks_for(head->size), first = *creel_file_ring_at(layout, position);
    if (first >= layout->block_count)
        return false;
    const size_t size = (size_t)head->size;
    const uint32_t second = count > 1 ? *creel_file_ring_at(layout, position + 1) : first;
    const uint64_t signature = head_signature(layout, first, second, head);
    creel_file_block *start = begin_block(layout, first);
    start->head = (creel_file_head){head->id, head->size, head->checksum, signature};
    copy_block_bytes(start->bytes + sizeof *head, body, size, BYTES_AFTER_HEAD);

    const uint64_t seed = chain_seed(layout, head);
    size_t at = BYTES_AFTER_HEAD;
    for (uint32_t i = 2, block = second; at < size; i++, at += CREEL_FILE_BLOCK) {
        if (block >= layout->block_count)
            return false;
        /* The last block of a message names itself. */
        const uint32_t next = i < count ? *creel_file_ring_at(layout, position + i) : block;
        const uint64_t tag = later_tag(seed, block, next);
        creel_file_block *to = begin_block(layout, block);
        copy_block_bytes(to->bytes, (const unsigned char *)body + at, size - at, CREEL_FILE_BLOCK);
        creel_file_tag_set(&to->tag, tag);
        block = next;
    }
    creel_file_fence_writes();
    creel_file_tag_set(&start->tag, make_tag(CREEL_BLOCK_FIRST, second, signature));
    return true;
}

bool creel_blocks_read(const creel_file_layout *layout, uint32_t first, const creel_file_head *head,
                       void *body)
{
    const size_t size = (size_t)head->size;
    const creel_file_block *from = creel_file_block_at(layout, first);
    copy_block_bytes(body, from->bytes + sizeof *head, size, BYTES_AFTER_HEAD);

    const uint64_t seed = chain_seed(layout, head);
    uint32_t block = next_in_tag(creel_file_mark_read(&from->tag));
    for (size_t at = BYTES_AFTER_HEAD; at < size; at += CREEL_FILE_BLOCK) {
        from = follow_chain(layout, seed, &block);
        if (!from)
            return false;
        copy_block_bytes((unsigned char *)body + at, from->bytes, size - at, CREEL_FILE_BLOCK);
    }
    return true;
}

bool creel_blocks_to_ring(const creel_file_layout *layout, uint32_t first, const creel_file_head *head,
                          uint64_t position)
{
    const uint64_t end = position + creel_file_blocks_for(head->size), seed = chain_seed(layout, head);
    *creel_file_ring_at(layout, position) = first;
    for (uint32_t block = next_in_tag(tag_of_block(layout, first)); ++position < end;) {
        *creel_file_ring_at(layout, position) = block;
        if (!follow_chain(layout, seed, &block))
            return false;
    }
    return true;
}

#endif

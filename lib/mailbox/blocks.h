/* Messages as chains of blocks. A block's tag has its kind, the next block of its message, and a check.
 *
 * Storing a first block's tag is what puts a message, and making it vacant is what ends one. The check ties a
 * first block to its head, and a later block to its message's id and checksum. So a chain that a power cut
 * has torn, or that a later message has partly reused, is never taken for whole. */
#ifndef CREEL_LIB_MAILBOX_BLOCKS_H
#define CREEL_LIB_MAILBOX_BLOCKS_H

#include "mailbox/format.h"

typedef enum creel_block_kind {
    CREEL_BLOCK_DAMAGED, /* a tag that was never written so */
    CREEL_BLOCK_VACANT,
    CREEL_BLOCK_FIRST,
    CREEL_BLOCK_LATER /* of a message that may be done by now */
} creel_block_kind;

#define CREEL_NO_BLOCK UINT32_MAX

/* A first block's kind says nothing about its head. */
creel_block_kind creel_block_kind_of(const creel_file_layout *layout, uint32_t block);
void creel_block_vacate(const creel_file_layout *layout, uint32_t block);
/* Copies the head of the message that starts at `block`. False if none does, or there is no such block. */
bool creel_block_read_head(const creel_file_layout *layout, uint32_t block, creel_file_head *head);
/* Whether this one block is all of the message with that id. It does not check the signature. */
bool creel_block_is_whole_message(const creel_file_layout *layout, uint32_t block, uint64_t id);
/* The next block of a message, or CREEL_NO_BLOCK if the chain is broken here. */
uint32_t creel_block_after(const creel_file_layout *layout, uint32_t block, const creel_file_head *head);

/* Writes a message to the blocks that the ring has from `position` on. It works out the signature. False if
 * the ring names a block that the file does not have. */
bool creel_blocks_write(const creel_file_layout *layout, uint64_t position, const creel_file_head *head,
                        const void *body);
/* Copies a body, without checking its checksum. False if the chain is broken. */
bool creel_blocks_read(const creel_file_layout *layout, uint32_t first, const creel_file_head *head,
                       void *body);
/* Writes a message's block numbers to the ring from `position` on. False if the chain is broken. */
bool creel_blocks_to_ring(const creel_file_layout *layout, uint32_t first, const creel_file_head *head,
                          uint64_t position);

#endif

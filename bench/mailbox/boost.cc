/* Boost.Interprocess's message_queue. It has no done, so a message is lost with the process that took it. */
#include "channel.h"

#if __has_include(<boost/interprocess/ipc/message_queue.hpp>)

#include <boost/interprocess/ipc/message_queue.hpp>
#include <optional>

namespace
{

using boost::interprocess::message_queue;

std::optional<message_queue> queue;

/* The children inherit the mapping, so the name can go at once. */
void create(size_t size, size_t depth)
{
    const char *name = strrchr(channel_path(), '/') + 1;
    queue.emplace(boost::interprocess::create_only, name, depth, size);
    message_queue::remove(name);
}

void attach()
{
}

void send_message(const void *message, size_t size)
{
    queue->send(message, size, 0);
}

void receive_message(void *message, size_t size)
{
    message_queue::size_type received = 0;
    unsigned priority = 0;
    queue->receive(message, size, received, priority);
    CHECK(received == size);
}

void destroy()
{
    queue.reset();
}

} // namespace

const channel boost_channel = {"Boost",         create,  attach,  send_message,
                               receive_message, destroy, nullptr, nullptr};

#endif

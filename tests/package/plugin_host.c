/* usage: plugin_host PLUGIN PLUGIN. Loads two builds of plugin.c, each with its own copy of creel. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(int condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "FAIL: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

struct plugin {
    void *handle;
    void *(*make_locked_list)(void);
    int (*can_take)(void *list);
};

static struct plugin load(const char *path)
{
    struct plugin plugin = {.handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    require(plugin.handle != NULL, plugin.handle ? "" : dlerror());
    *(void **)&plugin.make_locked_list = dlsym(plugin.handle, "plugin_make_locked_list");
    *(void **)&plugin.can_take = dlsym(plugin.handle, "plugin_can_take");
    require(plugin.make_locked_list && plugin.can_take, "the plugin lacks its functions");
    return plugin;
}

static struct plugin plugins[2];

static void *take_through_the_second(void *list)
{
    require(!plugins[1].can_take(list), "a second thread was let into a lock that the first holds");
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: plugin_host PLUGIN PLUGIN");
    /* glibc gets static TLS back only from the last to have taken some, so the two are reloaded in turn. */
    plugins[0] = load(argv[1]);
    plugins[1] = load(argv[2]);
    for (int i = 0; i < 1000; i++) {
        dlclose(plugins[i % 2].handle);
        plugins[i % 2] = load(argv[1 + i % 2]);
        if (i < 998)
            plugins[i % 2].can_take(NULL);
    }

    /* Each thread is the first that its copy has seen. */
    pthread_t thread;
    require(pthread_create(&thread, NULL, take_through_the_second, plugins[0].make_locked_list()) == 0,
            "no thread");
    pthread_join(thread, NULL);

    /* A fork handler that outlived its plugin would crash here. */
    dlclose(plugins[0].handle);
    dlclose(plugins[1].handle);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "a fork failed after the plugins had gone");
    puts("ok: plugins");
}
